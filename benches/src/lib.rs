//! What the races share.
//!
//! The referee runs each [`contestant`] as a process, against a [`broker`], by the [`rules`].

pub mod ack_broker;
pub mod broker;
pub mod contestant;
pub mod programs;

pub mod samples;

/// The value that `share` of them do not exceed. `values` must not be empty.
pub fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() as f64 * share) as usize]
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}
