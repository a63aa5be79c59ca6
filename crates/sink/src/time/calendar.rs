//! Dates of any year. The Gregorian calendar repeats every 400 years, so jiff, which ends at 9999,
//! answers for the same day of another cycle.

use jiff::SignedDuration;
use jiff::civil::{Date, ISOWeekDate, Weekday, date};

use super::{DAY, HOUR, MINUTE, SECOND};

pub const CYCLE_DAYS: i64 = 146_097;
const EPOCH: Date = date(1970, 1, 1);
/// 1582-10-15, before which `GregorianCalendar` is Julian.
const CUTOVER_DAY: i64 = -141_427;
const CUTOVER_YEAR: i64 = 1582;
/// Julian 1972-01-01, from which four years have the same leap days in both calendars.
const JULIAN_1972: i64 = 743;
const GREGORIAN_1972: i64 = 730;
const LEAP_CYCLE_DAYS: i64 = 1461;

/// A local time, taken apart.
pub struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    pub day_of_year: i64,
    /// 1 is Monday.
    pub weekday: i64,
    pub week_year: i64,
    pub week: i64,
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub milli: i64,
}

impl Civil {
    pub fn gregorian(local: i64) -> Self {
        let (days, time) = (local.div_euclid(DAY), local.rem_euclid(DAY));
        let (date, years) =
            (date_of(days.rem_euclid(CYCLE_DAYS)), days.div_euclid(CYCLE_DAYS) * 400);
        let week = date.iso_week_date();
        Self {
            year: years + i64::from(date.year()),
            month: date.month().into(),
            day: date.day().into(),
            day_of_year: date.day_of_year().into(),
            weekday: date.weekday().to_monday_one_offset().into(),
            week_year: years + i64::from(week.year()),
            week: week.week().into(),
            hour: time / HOUR,
            minute: time % HOUR / MINUTE,
            second: time % MINUTE / SECOND,
            milli: time % SECOND,
        }
    }

    /// As `java.util.GregorianCalendar` sees it, weeks apart.
    pub fn hybrid(local: i64) -> Self {
        let (civil, days) = (Self::gregorian(local), local.div_euclid(DAY));
        if days >= CUTOVER_DAY {
            let skipped = if civil.year == CUTOVER_YEAR { 10 } else { 0 };
            return Self { day_of_year: civil.day_of_year - skipped, ..civil };
        }
        let since = days - JULIAN_1972;
        let date = date_of(GREGORIAN_1972 + since.rem_euclid(LEAP_CYCLE_DAYS));
        Self {
            year: i64::from(date.year()) + since.div_euclid(LEAP_CYCLE_DAYS) * 4,
            month: date.month().into(),
            day: date.day().into(),
            day_of_year: date.day_of_year().into(),
            ..civil
        }
    }

    pub fn year_of_era(&self) -> i64 {
        if self.year > 0 { self.year } else { 1 - self.year }
    }

    /// The number for a pattern letter that means the same to Joda and to `SimpleDateFormat`.
    pub fn number(&self, letter: char) -> i64 {
        match letter {
            'M' | 'L' => self.month,
            'd' => self.day,
            'D' => self.day_of_year,
            'H' => self.hour,
            'k' => (self.hour + 23) % 24 + 1,
            'K' => self.hour % 12,
            'h' => (self.hour + 11) % 12 + 1,
            'm' => self.minute,
            's' => self.second,
            'S' => self.milli,
            'w' => self.week,
            _ => self.weekday,
        }
    }
}

fn date_of(days: i64) -> Date {
    EPOCH + SignedDuration::from_hours(days * 24)
}

fn days_in_cycle(year: i64, date: impl FnOnce(i16) -> Option<Date>) -> Option<i64> {
    let date = date(year.rem_euclid(400) as i16)?;
    Some(date.duration_since(EPOCH).as_hours() / 24 + year.div_euclid(400) * CYCLE_DAYS)
}

/// Days since 1970, if there is such a date.
pub fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    days_in_cycle(year, |year| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok())
}

pub fn ordinal_days(year: i64, day: i64) -> Option<i64> {
    days_in_cycle(year, |year| {
        date(year, 1, 1).with().day_of_year(day.try_into().ok()?).build().ok()
    })
}

pub fn week_days(year: i64, week: i64, weekday: i64) -> Option<i64> {
    let weekday = Weekday::from_monday_one_offset(weekday.try_into().ok()?).ok()?;
    days_in_cycle(year, |year| {
        Some(ISOWeekDate::new(year, week.try_into().ok()?, weekday).ok()?.date())
    })
}

/// As a lenient `GregorianCalendar`: surplus months and days roll over.
pub fn lenient_days(year: i64, month: i64, day: i64) -> i64 {
    let (rolled, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1);
    let in_year = |year| days(year, month, 1).expect("every month has a first day") + day - 1;
    let gregorian = in_year(rolled);
    let julian = in_year(1972 + rolled.rem_euclid(4)) - GREGORIAN_1972
        + JULIAN_1972
        + (rolled - 1972).div_euclid(4) * LEAP_CYCLE_DAYS;
    let is_julian = gregorian < CUTOVER_DAY || year < CUTOVER_YEAR && julian < CUTOVER_DAY;
    if is_julian { julian } else { gregorian }
}
