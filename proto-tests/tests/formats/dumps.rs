use proto_tests::Record;

use crate::*;

#[test]
fn what_franker_and_kcat_dump_goes_back_in_whole() {
    let (source, binary): (_, Vec<u8>) = (kafka().topic(3), (0..=255).collect());
    let records = [
        Record::new(&binary)
            .key("")
            .header("a", &binary)
            .null_header("a")
            .header("a", "")
            .partition(2),
        Record::default().key(&binary).partition(1),
        Record::new("é\"\n").partition(1).timestamp(proto_tests::now_ms() - 60_000),
    ];
    source.produce(&records, &[]);
    let mut kcat = assert_cmd::Command::new("kcat");
    kcat.args([
        "-F",
        "/dev/null",
        "-C",
        "-e",
        "-J",
        "-b",
        &source.kafka.bootstrap_servers,
        "-t",
        &source.name,
    ]);

    let read = |topic: &Topic| -> Vec<_> {
        topic.read().into_iter().map(|it| (it.partition, it.timestamp, it.content)).collect()
    };
    for mut dump in [franker(&source, "consume -e -J"), kcat] {
        let copy = kafka().topic(3);
        franker(&copy, "produce --format jsonl")
            .write_stdin(dump.unwrap().stdout)
            .assert()
            .success();
        assert_eq!(read(&copy), read(&source));
    }
}
