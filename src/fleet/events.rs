//! What passes between the fleet, whoever drives it, and whoever watches it.

use crate::policy::GiveUp;
use crate::traffic::Job;
use retrylab_mock::base::{Span, Time, Tokens, Usd};
use retrylab_mock::model::{Forecast, ModelId, Reply, Request};

/// Names a pending job. The name is reused once the job has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct JobRef(pub(super) u32);

impl JobRef {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Names a batch that has been sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BatchRef(pub(super) u32);

/// To be handed back to the fleet when its time has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Wake(pub(super) Alarm);

impl Wake {
    /// The job that will go on then, if it is about one.
    #[inline]
    pub(crate) fn job(self) -> Option<JobRef> {
        if let Alarm::Resume(job) = self.0 { Some(job) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alarm {
    Resume(JobRef),
    Expire(JobRef),
    Lane(u32),
    Client { traffic: u16, client: u32 },
    Gather(u16),
}

/// A request to send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    /// The job that it is for; a job has one attempt in flight at most.
    pub(crate) job: JobRef,
    /// The job's [`id`](Job::id), which is never reused.
    pub(crate) serial: u32,
    /// What to send.
    pub(crate) request: Request,
    /// When to stop waiting and answer with a `timeout`; may be [`Time::NEVER`].
    pub(crate) abandon_at: Time,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer {
    /// What the client saw.
    pub(crate) reply: Reply,
    /// When the attempt was sent.
    pub(crate) sent: Time,
    /// Whether the server took the request on, so that it counts against the token limits.
    pub(crate) admitted: bool,
    /// The time from sending to the first token, if one came.
    pub(crate) first_token: Option<Span>,
    /// Tokens of output that the server produced.
    pub(crate) output: Tokens,
    /// What the attempt is billed, even if it was abandoned.
    pub(crate) cost: Usd,
    /// Input tokens per minute that the ramp allowed, where that is known.
    pub(crate) ramp_allowance: Option<f64>,
}

/// The world outside the fleet: a simulated server and clock, or sockets and a real one.
pub(crate) trait Driver {
    /// Sends a request. Exactly one [`handle_answer`](super::Fleet::handle_answer) must follow, no
    /// later than `abandon_at`.
    fn send(&mut self, now: Time, attempt: &Attempt);

    /// Sends requests to one model as a batch. Each is answered as for [`send`](Self::send), and
    /// [`handle_batch_end`](super::Fleet::handle_batch_end) follows when the queue is freed.
    fn send_batch(&mut self, now: Time, batch: BatchRef, model: ModelId, attempts: &[Attempt]);

    /// Calls [`handle_wake`](super::Fleet::handle_wake) at `at`, or as soon after as it can.
    fn wake(&mut self, at: Time, wake: Wake);

    /// What the server would do with a request. Only the `ideal` policy asks.
    fn forecast(&mut self, now: Time, request: &Request) -> Forecast;
}

/// What led to an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It is the job's first.
    First,
    /// A retry loop, from zero for the innermost.
    Layer(u8),
    /// The job went to the fallback model.
    Fallback,
    /// The job went back to the queue.
    Requeue,
}

/// One attempt, from its sending to its end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exchange<'a> {
    /// The job that it was for.
    pub(crate) job: &'a Job,
    /// Its place among the job's attempts, from one.
    pub(crate) number: u32,
    /// What led to it.
    pub(crate) origin: Origin,
    /// The client that sent it; `None` in a batch.
    pub(crate) client: Option<u32>,
    /// The model that it went to.
    pub(crate) model: ModelId,
    /// How it ended.
    pub(crate) answer: &'a Answer,
    /// Whether the run ended first, so that nobody saw the reply.
    pub(crate) cut_off: bool,
}

impl Exchange<'_> {
    /// The name that its reply is counted under.
    pub(crate) fn reply_name(&self) -> &'static str {
        match &self.answer.reply {
            _ if self.cut_off => "cut_off",
            reply if reply.unknown_status().is_some() => "unknown",
            reply => reply.kind.name(),
        }
    }
}

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Its last attempt delivered the result.
    Succeeded,
    /// It never will.
    Failed(GiveUp),
    /// The run ended first.
    Unfinished,
}

/// Watches a run. Each job arrives once and ends once, after all of its exchanges.
pub(crate) trait Observer {
    /// A job has arrived.
    fn arrived(&mut self, now: Time, job: &Job);
    /// An attempt has ended.
    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>);
    /// A job has ended, after this many attempts.
    fn ended(&mut self, now: Time, job: &Job, attempts: u32, ending: Ending);
}

/// Both watch the same run.
impl<A: Observer, B: Observer> Observer for (A, B) {
    #[inline]
    fn arrived(&mut self, now: Time, job: &Job) {
        self.0.arrived(now, job);
        self.1.arrived(now, job);
    }

    #[inline(always)]
    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        self.0.exchanged(now, exchange);
        self.1.exchanged(now, exchange);
    }

    #[inline]
    fn ended(&mut self, now: Time, job: &Job, attempts: u32, ending: Ending) {
        self.0.ended(now, job, attempts, ending);
        self.1.ended(now, job, attempts, ending);
    }
}

/// Lets one compiled simulator serve any further observer, or none.
impl Observer for Option<&mut (dyn Observer + '_)> {
    #[inline]
    fn arrived(&mut self, now: Time, job: &Job) {
        if let Some(observer) = self {
            observer.arrived(now, job);
        }
    }

    #[inline(always)]
    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        if let Some(observer) = self {
            observer.exchanged(now, exchange);
        }
    }

    #[inline]
    fn ended(&mut self, now: Time, job: &Job, attempts: u32, ending: Ending) {
        if let Some(observer) = self {
            observer.ended(now, job, attempts, ending);
        }
    }
}
