//! Admitted work whose end changes something.

use crate::base::Time;
use crate::model::{ModelId, ProjectId};
use slab::Slab;
use std::{cmp::Reverse, collections::BinaryHeap};

#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) began: Time,
    pub(super) model: ModelId,
    pub(super) project: Option<ProjectId>,
    pub(super) taken: u64,
    pub(super) used: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Running {
    /// Each end above its key in `work`: one number, which the heap compares without branching.
    ends: BinaryHeap<Reverse<u128>>,
    work: Slab<Work>,
}

impl Running {
    #[inline]
    pub(super) fn add(&mut self, ends: Time, work: Work) {
        self.ends.push(Reverse(u128::from(ends.0) << 64 | self.work.insert(work) as u128));
    }

    #[inline]
    pub(super) fn next_end(&self) -> Time {
        self.ends.peek().map_or(Time::NEVER, |Reverse(next)| Time((next >> 64) as u64))
    }

    /// The work that ends first, and when, unless that is after `now`.
    #[inline]
    pub(super) fn take_ended(&mut self, now: Time) -> Option<(Time, Work)> {
        let ends = self.next_end();
        let Reverse(next) = (ends <= now).then(|| self.ends.pop())??;
        Some((ends, self.work.remove(next as usize)))
    }
}
