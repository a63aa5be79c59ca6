//! The basic suite. It is one binary, so that its tests share one broker and one Java client.

mod codecs;
mod command;
mod in_process;
mod partitioners;
mod produce_versions;
mod records;
mod round_trip;
mod samples;
mod schemas;
mod sending;
mod serializers;
mod transactions;
