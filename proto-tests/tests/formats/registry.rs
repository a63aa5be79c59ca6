use franker_testdata::time::Unit;

use crate::*;

const PROTO: &str = "--schema ../crates/testdata/tests/everything.proto --message Order";

fn registered(flags: &str) -> Vec<Blob> {
    sent(&generate(format!("--registry {} {flags}", formats::registry()).trim()), "")
}

#[test]
fn confluents_deserializer_reads_avro() {
    let decoded = formats::confluent(&registered(&format!("--schema {AVSC}")), None);
    assert_same(decoded, intended(&format!("--schema {AVSC}")), |decoded, order| {
        for (name, expected) in ["at", "fine", "day"].into_iter().zip(order_times(order)) {
            assert_eq!(time(&decoded[name].take(), "rfc3339"), expected);
            order[name].take();
        }
        let clock =
            time(&format!("1970-01-01T{}", decoded["clock"].as_str().unwrap()).into(), "rfc3339");
        decoded["clock"] = clock.to_epoch(Unit::Millis).unwrap().into();
        decoded["total"] = decoded["total"].as_str().unwrap().parse::<f64>().unwrap().into();
        for side in [decoded, order] {
            side["ratio"] = (side["ratio"].as_f64().unwrap() as f32).into();
        }
    });
}

#[test]
fn confluents_deserializer_reads_protobuf() {
    let values = registered(PROTO);
    assert_eq!(values[0].0[5..7], [2, 2], "the indexes of the file's second message");
    assert_same(formats::confluent(&values, Some("shop.Order")), intended(PROTO), |_, order| {
        order["id"] = order["id"].to_string().into();
    });
}

#[test]
fn the_built_in_event_is_read_in_both_formats() {
    for (flags, message) in [("", None), ("--value-format protobuf", Some("franker.Event"))] {
        let decoded = formats::confluent(&registered(flags), message);
        assert_same(decoded, intended(""), |decoded, event| {
            let millis = |side: &mut Value| {
                time(&side["createdate"].take(), "rfc3339").to_epoch(Unit::Millis)
            };
            assert_eq!(millis(decoded), millis(event));
            decoded["id"] =
                decoded["id"].to_string().trim_matches('"').parse::<u64>().unwrap().into();
        });
    }
}

#[test]
fn a_look_up_finds_only_what_is_registered_and_that_is_the_users_text() {
    let (topic, url) = (kafka().topic(1), formats::registry());
    let line = format!("gen -n 1 --schema {AVSC} --registry {url}");
    let look_up = || franker(&topic, &format!("{line} --no-register")).assert();
    look_up().code(1);
    franker(&topic, &line).assert().success();
    look_up().success();

    let values: Vec<_> = topic.read().into_iter().map(|it| it.content.value.unwrap().0).collect();
    let ids: Vec<_> =
        values.iter().map(|it| franker_testdata::framing::split(it).unwrap().0).collect();
    assert_eq!(ids, [ids[0]; 2]);
    let stored = franker_testdata::registry::Registry::new(url).unwrap().by_id(ids[0]).unwrap();
    assert_eq!(stored.text, std::fs::read_to_string(AVSC).unwrap());
}
