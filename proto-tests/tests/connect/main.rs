//! The model of the S3 sink, against a real Connect worker, Connect's classes and Joda-Time.

mod cases;
mod classes;
mod delivery;
mod worker;
