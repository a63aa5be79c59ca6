use franker_testdata::time::{Encoding, Time};

use crate::*;

fn read(encoding: &str, text: &str, zone: &str) -> Result<String> {
    Ok(encoding.parse::<Encoding>()?.read(text, &zone.parse()?)?.to_string())
}

#[test]
fn each_encoding_cuts_towards_the_past() {
    let time: Time = "1969-12-31T23:59:59.9999999Z".parse().unwrap();
    let cases: [(_, &[u8]); 7] = [
        ("rfc3339", b"1969-12-31T23:59:59.999999Z"),
        ("rfc3339-millis", b"1969-12-31T23:59:59.999Z"),
        ("epoch-s", b"-1"),
        ("epoch-ms", b"-1"),
        ("epoch-us", b"-1"),
        ("int64", &[0xff; 8]),
        ("yyyy-MM-dd HH:mm:ss.S", b"1969-12-31 23:59:59.9"),
    ];
    for (encoding, expected) in cases {
        let mut out = Vec::new();
        encoding.parse::<Encoding>().unwrap().write(time, &Zone::UTC, &mut out).unwrap();
        assert_eq!(out, expected, "{encoding}");
    }
}

#[test]
fn the_usual_forms_of_a_time_are_read() {
    for text in
        ["2024-08-05T00:00:00Z", "2024-08-05 09:00", "2024-08-04T20:00:00-04:00", "1722816000000"]
    {
        assert_eq!(read("rfc3339", text, "Asia/Seoul").unwrap(), "2024-08-05T00:00:00.000000Z");
    }
    assert_eq!(read("epoch-s", "-0.25", "UTC").unwrap(), "1969-12-31T23:59:59.750000Z");
    assert_eq!(
        read("rfc3339", "9999-12-31 23:59:59", "UTC").unwrap(),
        "9999-12-31T23:59:59.000000Z"
    );
}

#[test]
fn a_time_that_could_be_several_is_refused() {
    for text in ["1722816000", "20240805", "202408050000"] {
        assert_refused(read("rfc3339", text, "UTC"), "name its encoding");
    }
    assert_refused(read("rfc3339", "01/02/2024", "UTC"), "needs its pattern");
    assert_refused(read("rfc3339", "2024-11-03 01:30", "America/New_York"), "comes twice");
    assert_refused(read("rfc3339", "2024-03-10 02:30", "America/New_York"), "never comes");
    assert_refused(read("yyyy-MM-dd hh:mm", "2024-08-05 09:00", "UTC"), "they need a");
    assert_refused(read("yyyy-MM-dd", "2024-02-30", "UTC"), "no such date");
    assert_refused(read("YYYY-MM-dd", "2024-12-31", "UTC"), "use y");
    assert_refused(read("yyyy-MM-DD", "2024-12-31", "UTC"), "use d");
}
