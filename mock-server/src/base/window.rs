//! Use that wears off a window at a time. What a window cannot hold is carried into the next.

use super::limiter::{Quota, Weight};
use super::{Span, Time};
use std::collections::VecDeque;

fn windows(quota: &Quota, count: Weight) -> Span {
    quota.window * count.try_into().unwrap_or(u64::MAX)
}

/// The part of a refund that is still counted, `elapsed` windows after `taken` was charged.
fn refundable(quota: &Quota, elapsed: u64, taken: Weight, unused: Weight) -> Weight {
    unused.min(taken.saturating_sub(quota.refill(quota.window * elapsed)))
}

#[derive(Clone, Debug, Default)]
pub(super) struct FixedWindow {
    in_use: Weight,
    opened: Time,
}

impl FixedWindow {
    #[inline]
    pub(super) fn advance(&mut self, quota: &Quota, now: Time) -> Weight {
        if now - self.opened >= quota.window {
            let passed = quota.window * ((now - self.opened).0 / quota.window.0);
            self.in_use = self.in_use.saturating_sub(quota.refill(passed));
            self.opened += passed;
        }
        self.in_use
    }

    #[inline(never)]
    pub(super) fn freed_at(&self, quota: &Quota, weight: Weight) -> Time {
        self.opened + windows(quota, weight.div_ceil(quota.capacity()))
    }

    pub(super) fn take(&mut self, weight: Weight) {
        self.in_use += weight;
    }

    pub(super) fn refund(&mut self, quota: &Quota, taken_at: Time, taken: Weight, unused: Weight) {
        let elapsed = self.opened.0 / quota.window.0 - taken_at.0 / quota.window.0;
        self.in_use = self.in_use.saturating_sub(refundable(quota, elapsed, taken, unused));
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct SlidingWindow {
    /// What was taken when, oldest first, one entry per moment; the newest is never empty.
    log: VecDeque<(Time, Weight)>,
    logged: Weight,
    /// Enters the log as older entries leave it, so the log is full while there is any.
    debt: Weight,
}

impl SlidingWindow {
    #[inline(never)]
    pub(super) fn advance(&mut self, quota: &Quota, now: Time) -> Weight {
        while let Some(&(at, weight)) = self.log.front()
            && at + quota.window <= now
        {
            self.log.pop_front();
            self.logged -= weight;
            self.take(quota, at + quota.window, 0);
        }
        self.logged + self.debt
    }

    #[inline(never)]
    pub(super) fn freed_at(&self, quota: &Quota, weight: Weight) -> Time {
        // Under debt the log repeats itself every window.
        let laps = (weight - 1) / quota.capacity();
        let within_lap = weight - laps * quota.capacity();
        // Walk from the nearer end: a hint frees little, and a reset frees everything.
        let mut passed = 0;
        let entry = if within_lap <= self.logged / 2 {
            self.log.iter().find(|(_, weight)| {
                passed += weight;
                passed >= within_lap
            })
        } else {
            self.log.iter().rev().find(|(_, weight)| {
                passed += weight;
                passed > self.logged - within_lap
            })
        };
        entry.map_or(Time::ZERO, |&(at, _)| at + windows(quota, laps + 1))
    }

    pub(super) fn take(&mut self, quota: &Quota, now: Time, weight: Weight) {
        self.debt += weight;
        let fitting = self.debt.min(quota.capacity() - self.logged);
        if fitting == 0 {
            return;
        }
        self.debt -= fitting;
        self.logged += fitting;
        match self.log.back_mut() {
            Some((at, logged)) if *at >= now => *logged += fitting,
            _ => self.log.push_back((now, fitting)),
        }
    }

    pub(super) fn refund(
        &mut self,
        quota: &Quota,
        now: Time,
        taken_at: Time,
        taken: Weight,
        unused: Weight,
    ) {
        let elapsed = (now - taken_at).0 / quota.window.0;
        let refund = refundable(quota, elapsed, taken, unused);
        let from_debt = refund.min(self.debt);
        self.debt -= from_debt;
        let entered = taken_at + quota.window * elapsed;
        if let Ok(position) = self.log.binary_search_by_key(&entered, |&(at, _)| at) {
            let from_log = (refund - from_debt).min(self.log[position].1);
            self.log[position].1 -= from_log;
            self.logged -= from_log;
        }
        while self.log.back().is_some_and(|&(_, weight)| weight == 0) {
            self.log.pop_back();
        }
    }
}
