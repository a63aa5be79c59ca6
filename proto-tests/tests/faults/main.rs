//! franker against one real broker, through a proxy that spoils what passes.

mod closing;
mod doubt;
mod metadata;
mod network;
mod order;
mod refusals;
mod rig;
mod transactions;
