//! Generated events, as a source of records.

mod rfc3339;
mod shop;

use std::time::SystemTime;

use anyhow::Result;
use franker::Header;
use rfc3339::Rfc3339;
use shop::Shop;

use crate::load::{Outlet, Outlook, Source};

const TIME_HEADER: &str = "createdate";
/// About what an event takes in a batch, with its key and header.
const RECORD_LEN: u64 = 280;

/// Events with the ids 1 to `count`.
pub struct Events {
    count: u64,
    sent: u64,
}

impl Events {
    pub fn new(count: u64) -> Self {
        Self { count, sent: 0 }
    }
}

impl Source for Events {
    fn outlook(&self) -> Outlook {
        let bytes = self.count.saturating_mul(RECORD_LEN);
        Outlook { records: Some(self.count), bytes, is_typed: false }
    }

    fn feed(&mut self, outlet: &mut Outlet<'_>) -> Result<()> {
        let mut shop = Shop::new(fastrand::Rng::new());
        let mut times = Rfc3339::default();
        while self.sent < self.count {
            let time = times.format(SystemTime::now())?;
            let (user, value) = shop.event(self.sent + 1, time);
            let key = outlet.fixed_key().unwrap_or(user);
            outlet.send(Some(key), Some(value), &[Header::new(TIME_HEADER, time)])?;
            self.sent += 1;
        }
        Ok(())
    }

    fn position(&self) -> String {
        format!("event {} of {}", self.sent + 1, self.count)
    }
}
