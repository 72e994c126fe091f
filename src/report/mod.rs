//! From results to what people and programs read.

mod attempts;
pub mod numbers;
mod table;

pub use attempts::AttemptLog;
pub use table::table;
