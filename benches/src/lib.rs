//! What the races share: the broker, the producers and their records.

pub mod ack_broker;
pub mod contestants;
pub mod workload;

/// `values` must not be empty.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
