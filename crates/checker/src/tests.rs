use super::*;

const fn id(number: u32) -> Id {
    Id { sender: 0, number }
}

const fn at(offset: i64) -> Fate {
    Fate::Written { partition: 0, offset: Some(offset) }
}

/// Judges one sender's fates against a log of its numbers.
fn judge(fates: &[Fate], log: &[u32]) -> Result<Summary, Violation> {
    let mut checker = Checker::default();
    fates.iter().zip(0..).try_for_each(|(&fate, number)| checker.report(id(number), fate))?;
    read_and_finish(checker, log)
}

fn read_and_finish(mut checker: Checker, log: &[u32]) -> Result<Summary, Violation> {
    log.iter()
        .zip(0..)
        .try_for_each(|(&number, offset)| checker.read("t", 0, offset, &id(number).to_value(9)))?;
    checker.finish(Held::default())
}

#[test]
fn a_true_report_passes_whether_or_not_an_unknown_record_is_there() {
    let fates = [at(0), Fate::NotWritten, Fate::Unknown];
    let summary = Ok(Summary { written: 1, not_written: 1, unknown: 1 });
    assert_eq!([judge(&fates, &[0]), judge(&fates, &[0, 2])], [summary.clone(), summary]);
}

#[test]
fn each_broken_promise_is_caught() {
    assert_eq!(judge(&[at(0)], &[]), Err(Violation::Lost(id(0), at(0))));
    assert_eq!(judge(&[at(1)], &[0]), Err(Violation::Lost(id(0), at(1))));
    assert_eq!(judge(&[Fate::NotWritten], &[0]), Err(Violation::Phantom(id(0))));
    assert_eq!(judge(&[Fate::Unknown], &[0, 0]), Err(Violation::Duplicate(id(0))));
    assert_eq!(judge(&[at(1), at(0)], &[1, 0]), Err(Violation::Reordered(id(0), id(1))));
    assert_eq!(judge(&[Fate::Unknown, at(0)], &[1, 0]), Err(Violation::Reordered(id(0), id(1))));
    assert_eq!(judge(&[at(0)], &[0, 7]), Err(Violation::Stranger(0, 1)));
}

#[test]
fn every_record_needs_exactly_one_outcome() {
    let mut checker = Checker::default();
    checker.report(id(1), Fate::Unknown).unwrap();
    assert_eq!(checker.report(id(1), Fate::Unknown), Err(Violation::TwoOutcomes(id(1))));
    assert_eq!(checker.finish(Held::default()), Err(Violation::NoOutcome(id(0))));
}

#[test]
fn anything_still_held_is_a_leak() {
    let held = Held { sockets: 1, ..Held::default() };
    assert_eq!(Checker::default().finish(held), Err(Violation::Leak(held)));
}

#[test]
fn a_transaction_must_be_wholly_visible_or_wholly_absent_as_reported() {
    let judge = |second, ending, log: &[u32]| {
        let mut checker = Checker::default();
        checker.report_transaction(&[(id(0), at(0)), (id(1), second)], ending)?;
        read_and_finish(checker, log).map(drop)
    };
    assert_eq!(judge(at(1), Ending::Committed, &[0, 1]), Ok(()));
    assert_eq!(judge(at(1), Ending::Aborted, &[]), Ok(()));
    assert_eq!(
        judge(at(1), Ending::Unknown, &[]).and(judge(at(1), Ending::Unknown, &[0, 1])),
        Ok(())
    );

    assert_eq!(judge(at(1), Ending::Committed, &[0]), Err(Violation::Lost(id(1), at(1))));
    assert_eq!(judge(at(1), Ending::Aborted, &[0]), Err(Violation::Phantom(id(0))));
    assert_eq!(judge(at(1), Ending::Unknown, &[0]), Err(Violation::Torn(id(0), id(1))));
    assert_eq!(
        judge(Fate::NotWritten, Ending::Committed, &[0]),
        Err(Violation::CommittedWithout(id(1)))
    );
}
