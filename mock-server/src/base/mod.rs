//! Time, units, seeded randomness and rate limiters: what the server model and its clients share.

mod bucket;
mod distribution;
mod input;
mod keyword;
mod limiter;
mod random;
mod time;
mod units;
mod window;

pub use distribution::{Distribution, Quantity};
pub use input::{Key, Problem, Scalar, ScalarOr};
pub use keyword::{find_keyword, suggestion};
pub use limiter::{Gauge, Limiter, LimiterKind, Quota};
pub use random::Stream;
pub use time::{Span, Time};
pub use units::{Count, Number, Rate, Share, Tokens, Usd};
