//! The simulator's event queue.
//!
//! A heap of a million events misses the cache at every level. Here far events lie unsorted in
//! buckets by the digits of their time, and a bucket is split, or sorted once it is small, only
//! when its turn comes. Every step keeps the order of insertion, which therefore breaks ties.

use retrylab_mock::base::Time;
use std::collections::VecDeque;

const DIGIT_BITS: u32 = 6;
const DIGITS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;
/// A bucket with more events than this is split rather than sorted.
const SORTABLE: usize = 64;
/// The events of a bucket with no more than this are announced together.
const ANNOUNCED: usize = 1024;
/// An emptied bucket gives back memory for more events than this.
const KEPT: usize = 4096;

pub(super) struct Queue<T> {
    now: Time,
    /// Events that were added for the very moment at which they were added.
    immediate: VecDeque<T>,
    /// Every other event up to `horizon`, the next one last.
    near: Vec<(Time, T)>,
    horizon: Time,
    /// Later events, by the highest digit in which their time differs from `horizon`.
    buckets: Vec<Vec<(Time, T)>>,
    occupied: [u64; LEVELS],
    announced: Time,
}

impl<T: Copy> Queue<T> {
    pub(super) fn new() -> Self {
        Self {
            now: Time::ZERO,
            immediate: VecDeque::new(),
            near: Vec::new(),
            horizon: Time::ZERO,
            buckets: vec![Vec::new(); LEVELS * DIGITS],
            occupied: [0; LEVELS],
            announced: Time::ZERO,
        }
    }

    /// Adds an event; one in the past is due now.
    #[inline(always)]
    pub(super) fn push(&mut self, at: Time, event: T) {
        if at <= self.now {
            self.immediate.push_back(event);
        } else if at > self.horizon {
            self.file(at, event);
        } else {
            self.insert_near(at, event);
        }
    }

    #[inline(always)]
    fn file(&mut self, at: Time, event: T) {
        let level = (at.0 ^ self.horizon.0).ilog2() / DIGIT_BITS;
        let digit = (at.0 >> (level * DIGIT_BITS)) as usize % DIGITS;
        self.occupied[level as usize] |= 1 << digit;
        self.buckets[level as usize * DIGITS + digit].push((at, event));
    }

    fn insert_near(&mut self, at: Time, event: T) {
        let later = self.near.partition_point(|&(other, _)| other > at);
        self.near.insert(later, (at, event));
        if self.near.len() > 2 * SORTABLE {
            // Traffic has become dense within a wide horizon: draw it in.
            self.horizon = self.now;
            let due =
                self.near.split_off(self.near.partition_point(|&(other, _)| other > self.now));
            let later = std::mem::replace(&mut self.near, due);
            later.into_iter().rev().for_each(|(at, event)| self.file(at, event));
        }
    }

    /// The next event. `coming` is shown most events, in groups, shortly before their turn.
    #[inline(always)]
    pub(super) fn pop(&mut self, coming: impl FnMut(&[(Time, T)])) -> Option<(Time, T)> {
        if self.near.last().is_none_or(|&(at, _)| at > self.now)
            && let Some(event) = self.immediate.pop_front()
        {
            return Some((self.now, event));
        }
        if self.near.is_empty() {
            self.refill(coming)?;
        }
        let (at, event) = self.near.pop()?;
        self.now = at;
        Some((at, event))
    }

    #[inline(never)]
    fn refill(&mut self, mut coming: impl FnMut(&[(Time, T)])) -> Option<()> {
        while self.near.is_empty() {
            let level = self.occupied.iter().position(|&digits| digits != 0)?;
            let index = level * DIGITS + self.occupied[level].trailing_zeros() as usize;
            self.occupied[level] &= self.occupied[level] - 1;
            let mut bucket = std::mem::take(&mut self.buckets[index]);
            let within = (1 << (level as u32 * DIGIT_BITS)) - 1;
            if bucket.len() <= ANNOUNCED && bucket[0].0 > self.announced {
                self.announced = Time(bucket[0].0.0 | within);
                coming(&bucket);
            }
            if bucket.len() <= SORTABLE {
                self.horizon = Time(bucket[0].0.0 | within);
                bucket.sort_by_key(|&(at, _)| at);
                std::mem::swap(&mut self.near, &mut bucket);
            } else {
                self.horizon = Time(bucket[0].0.0 & !within);
                for &(at, event) in &bucket {
                    if at == self.horizon {
                        self.near.push((at, event))
                    } else {
                        self.file(at, event)
                    }
                }
            }
            self.near.reverse();
            if bucket.capacity() <= KEPT {
                bucket.clear();
                self.buckets[index] = bucket;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use retrylab_mock::base::{Span, Stream};
    use std::{cmp::Reverse, collections::BinaryHeap};

    #[test]
    fn agrees_with_a_heap_ordered_by_time_and_sequence() {
        for seed in 0..60 {
            let mut random = Stream::new(seed, &["queue"]);
            let (mut queue, mut heap) = (Queue::new(), BinaryHeap::new());
            let (mut now, mut sequence) = (Time::ZERO, 0);
            for _ in 0..60 {
                // Phases of very different density, with and without ties.
                let (reach, grain) = (1 << random.between(0, 46), 1 << random.between(0, 12));
                for _ in 0..random.between(0, 400) {
                    let at = now + Span(random.between(0, reach) / grain * grain);
                    sequence += 1;
                    queue.push(at, sequence);
                    heap.push(Reverse((at, sequence)));
                }
                for _ in 0..random.between(0, 440) {
                    let expected = heap.pop().map(|Reverse(event)| event);
                    assert_eq!(queue.pop(|_| ()), expected, "seed {seed}");
                    now = expected.map_or(now, |(at, _)| at);
                }
            }
        }
    }
}
