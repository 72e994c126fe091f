//! Colours that stay apart for colour-blind readers.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::report) struct Colour(pub(super) [u8; 3]);

/// Okabe and Ito's six that read on white, then two of Paul Tol's. Past eight they repeat, and
/// each policy gets a panel with its name.
const POLICIES: [u32; 8] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0xd55e00, 0x56b4e9, 0x332288, 0x882255];

impl Colour {
    pub(in crate::report) const INK: Self = Self::hex(0x1c2430);
    pub(in crate::report) const GREY: Self = Self::hex(0x6b7684);
    pub(super) const SOFT: Self = Self::hex(0x566170);
    pub(super) const GRID: Self = Self::hex(0xe2e6eb);
    pub(super) const SHADE: Self = Self::hex(0xf0ece4);
    pub(super) const WHITE: Self = Self::hex(0xffffff);
    pub(super) const DISTINCT: usize = POLICIES.len();

    const fn hex(value: u32) -> Self {
        let [_, red, green, blue] = value.to_be_bytes();
        Self([red, green, blue])
    }

    /// By its position in the scenario, so that it keeps its colour whatever its rank.
    pub(in crate::report) fn of_policy(position: usize) -> Self {
        Self::hex(POLICIES[position % POLICIES.len()])
    }

    pub(in crate::report) fn pale(self) -> Self {
        Self::WHITE.toward(self, 0.38)
    }

    /// From near white at 0 to dark blue at 1.
    pub(in crate::report) fn heat(share: f64) -> Self {
        Self::hex(0xeef4fa).toward(Self::hex(0x08457e), share)
    }

    fn toward(self, other: Self, share: f64) -> Self {
        Self([0, 1, 2].map(|at| {
            (f64::from(self.0[at]) * (1.0 - share) + f64::from(other.0[at]) * share).round() as u8
        }))
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}
