use std::time::Duration;

use franker_testdata::time::Unit;

use crate::*;

fn values(plan: &Plan) -> Vec<String> {
    let mut generator = Generator::built_in(Format::Json, Fields::default(), Zone::UTC).unwrap();
    let value =
        |event| String::from_utf8(generator.generate(&event).unwrap().value.into()).unwrap();
    plan.events().unwrap().map(value).collect()
}

/// Users keep seeds, so a change to these bytes breaks them.
#[test]
fn a_seed_gives_the_same_bytes_everywhere() {
    assert_eq!(
        values(&plan(2))[1],
        r#"{"id":2,"createdate":"2024-08-16T12:00:00.000000Z","user":"user-60695","session":"03e5e379","country":"FR","device":"tablet","type":"add_to_cart","product":"white phone case","category":"electronics","price":13.40,"quantity":2}"#
    );
    assert_ne!(values(&plan(2)), values(&Plan { seed: 8, ..plan(2) }));
}

#[test]
fn shards_together_are_the_whole_run() {
    let whole =
        Plan { duplicates: "10%".parse().unwrap(), late: "5%:1d".parse().ok(), ..plan(100) };
    let shards =
        ["1/3", "2/3", "3/3"].map(|it| Plan { shard: it.parse().unwrap(), ..whole.clone() });
    assert_eq!(shards.each_ref().map(Plan::shard_len), [34, 33, 33]);
    let [mut joined, mut expected] = [shards.iter().flat_map(values).collect(), values(&whole)];
    joined.sort();
    expected.sort();
    assert!(joined == expected && joined.len() > 100);
}

#[test]
fn late_hot_and_repeated_events_have_their_shares() {
    let on_time: Vec<_> = plan(10_000).events().unwrap().collect();
    let plan = Plan { late: "2%:3h".parse().ok(), skew: "80%:10".parse().ok(), ..plan(10_000) };
    let millis =
        |event: &franker_testdata::events::Event| event.time.to_epoch(Unit::Millis).unwrap();
    let delays =
        plan.events().unwrap().zip(&on_time).map(|(late, due)| millis(due) - millis(&late));
    let delays: Vec<_> = delays.filter(|&delay| delay != 0).collect();
    assert!(
        (150..250).contains(&delays.len()) && delays.iter().all(|it| (1..=10_800_000).contains(it))
    );
    assert!((7800..8200).contains(&plan.events().unwrap().filter(|event| event.key < 10).count()));
    let repeated = Plan { duplicates: "5%".parse().unwrap(), ..plan }.events().unwrap().count();
    assert!((10_400..10_600).contains(&repeated));
}

#[test]
fn a_rate_is_shared_among_the_shards() {
    let mut events = Plan { shard: "2/4".parse().unwrap(), ..plan(100) }.events().unwrap();
    events.next();
    assert_eq!(events.next_due(4.try_into().unwrap()), Some(Duration::from_millis(1250)));
}
