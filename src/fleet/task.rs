//! A pending job and where it stands.

use super::{JobRef, Origin};
use crate::policy::Progress;
use crate::traffic::Job;
use slab::Slab;
use std::collections::VecDeque;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// In its traffic's queue, without a slot.
    Queued,
    /// Given to a client that has not begun work.
    Starting,
    /// Waiting to rejoin the queue.
    Resting,
    /// In line at a gate.
    Held,
    /// Waiting for the turn that a shared pacer gave it.
    Paced,
    /// In line for the next batch.
    Gathered,
    InFlight,
    BackingOff,
}

impl Phase {
    /// Whether the job waits for others rather than for an alarm of its own.
    #[inline]
    pub(super) fn is_in_line(self) -> bool {
        matches!(self, Self::Queued | Self::Held | Self::Gathered)
    }

    /// Whether the policy's loops, and so its time limits, are running.
    #[inline]
    pub(super) fn has_begun(self) -> bool {
        !matches!(self, Self::Queued | Self::Starting | Self::Resting)
    }
}

#[derive(Debug)]
#[repr(C)]
pub(super) struct Task {
    pub(super) job: Job,
    pub(super) progress: Progress,
    pub(super) client: Option<u32>,
    pub(super) ticket: u32,
    pub(super) attempts: u32,
    pub(super) requeues: u32,
    pub(super) origin: Origin,
    pub(super) on_fallback: bool,
    pub(super) phase: Phase,
}

impl Task {
    #[inline]
    pub(super) fn new(job: Job) -> Self {
        Self {
            job,
            progress: Progress::default(),
            client: None,
            ticket: 0,
            attempts: 0,
            requeues: 0,
            origin: Origin::First,
            on_fallback: false,
            phase: Phase::Queued,
        }
    }

    /// Notes what leads to the next attempt, unless that is still the job's first.
    #[inline]
    pub(super) fn continue_by(&mut self, origin: Origin) {
        if self.attempts > 0 {
            self.origin = origin;
        }
    }

    /// A value that depends on each cache line that a task may lie across.
    #[inline]
    pub(super) fn digest(&self) -> u64 {
        self.job.arrival.0 ^ u64::from(self.job.size.input.0 ^ self.job.id) ^ self.phase as u64
    }
}

/// A place in a line. A job that leaves a line early leaves its ticket behind, invalid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub(super) job: JobRef,
    pub(super) number: u32,
}

impl Ticket {
    #[inline]
    pub(super) fn is_valid(self, tasks: &Slab<Task>) -> bool {
        let task = tasks.get(self.job.index());
        task.is_some_and(|task| task.ticket == self.number && task.phase.is_in_line())
    }

    /// The job at the head of `line`, after dropping invalid tickets.
    #[inline]
    pub(super) fn first_valid(line: &mut VecDeque<Self>, tasks: &Slab<Task>) -> Option<JobRef> {
        while !line.front()?.is_valid(tasks) {
            line.pop_front();
        }
        line.front().map(|ticket| ticket.job)
    }
}
