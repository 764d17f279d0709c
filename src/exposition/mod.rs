//! Prometheus's text format, written straight to bytes.
//!
//! Building the big families through a registry costs ten to forty times the CPU, and up to twenty
//! times the memory.

mod family;
mod gzip;
mod histogram;
pub mod labels;
mod text;
mod value;
mod writer;

#[cfg(test)]
pub use family::Kind;
pub use family::{Declaration, Declares, Family, Label, Scope};
pub use gzip::{Parts, join};
pub use histogram::Histogram;
pub use text::{Block, Text};
pub use value::Value;
pub use writer::Writer;
