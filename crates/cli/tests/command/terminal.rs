use std::fs::File;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::consume::{record, send};
use crate::process::Stream;
use crate::*;

/// Starts `command` with a terminal for both outputs, and returns what that terminal receives.
fn on_terminal(command: &mut Command) -> (Running, Stream) {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open(ptsname(&screen, []).unwrap(), flags, Mode::empty()).unwrap();
    let running = Running::start_with(command, device.try_clone().unwrap(), device);
    (running, Stream::new(Some(File::from(screen))))
}

#[test]
fn messages_take_the_place_of_the_progress_line() {
    let broker = broker(1);
    let (mut running, mut screen) = on_terminal(&mut against(&broker, "produce"));
    running.write("1\n");
    screen.wait_for("1 acknowledged, 0 failed, ");
    broker.lose_next_produce_answer();
    running.write("2\n");
    running.close_stdin();

    let received = String::from_utf8(screen.wait_for_end()).unwrap();
    let left_visible = |line| str::rsplit(line, "\r\x1b[K").next().unwrap();
    let lines: Vec<_> = received.lines().map(left_visible).collect();
    assert_eq!(lines.len(), 2, "{received:?}");
    assert!(lines[0].starts_with("warning: lost the connection"), "{received:?}");
    assert!(lines[1].starts_with("2 acknowledged, 0 failed in"), "{received:?}");
}

#[test]
fn records_cannot_drive_the_terminal() {
    let broker = broker(1);
    send(&broker, [record(Some(b"\xff\r"), Some("é\x1b[2J\n\u{9b}".as_bytes()))]);
    for (flags, expected) in [
        (r"-K \t", concat!(r"\xff\r", "\t", r"é\x1b[2J\n\xc2\x9b", "\r\n")),
        ("-J", r#""payload":"é\u001B[2J\n\u009B"}"#),
    ] {
        let (_running, mut screen) =
            on_terminal(&mut against(&broker, &format!("consume {flags}")));
        screen.wait_for(expected);
    }
}
