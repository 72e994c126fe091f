//! When a client may send at all. Backoff slows only the jobs that failed; a gate also holds back
//! new ones.

mod aimd;
mod breaker;
mod cubic;
mod pace;
mod steady;
mod throttle;

pub(super) use breaker::BreakerConfig;
pub(super) use pace::PaceConfig;
pub(crate) use pace::Pacer;

use super::select::Selection;
use super::{Fallback, GiveUp, PolicyConfig, only_one};
use retrylab_mock::base::{Problem, Span, Stream, Time};
use retrylab_mock::model::{Reply, ReplyKind, Size};
use schemars::JsonSchema;
use serde::Deserialize;

/// Stops all of a client's sending after a refusal.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pause {
    /// How long after the latest such reply.
    lasting: Span,
    /// The replies that start a pause; every 429 unless set.
    #[serde(default = "Selection::throttled")]
    on: Selection,
}

/// A limit that learns from replies.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Adaptive {
    /// Additive increase and multiplicative decrease of concurrency.
    Aimd(aimd::AimdConfig),
    /// A send rate that follows a cubic curve, as in the AWS SDKs.
    Cubic(cubic::CubicConfig),
    /// Refuses jobs locally in proportion to recent refusals.
    Throttle(throttle::ThrottleConfig),
    /// Pauses after a refusal, then climbs from the rate that was admitted.
    Steady,
}

/// The parts of a policy that hold requests back.
#[derive(Clone, Debug, Default)]
pub(crate) struct GateConfig {
    breaker: Option<BreakerConfig>,
    pace: Option<PaceConfig>,
    pause: Option<Pause>,
    adaptive: Option<Adaptive>,
    /// Whether held retries go ahead of held first attempts.
    pub(crate) retries_first: bool,
}

impl GateConfig {
    pub(super) fn new(own: &PolicyConfig, inner: Option<&Self>) -> Result<Self, Problem> {
        own.breaker.iter().try_for_each(BreakerConfig::check).map_err(|it| it.within("breaker"))?;
        own.pace.iter().try_for_each(PaceConfig::check).map_err(|it| it.within("pace"))?;
        let adaptive = match &own.adaptive {
            Some(Adaptive::Aimd(config)) => config.check().map_err(|it| it.within("aimd")),
            Some(Adaptive::Cubic(config)) => config.check().map_err(|it| it.within("cubic")),
            Some(Adaptive::Throttle(config)) => config.check().map_err(|it| it.within("throttle")),
            Some(Adaptive::Steady) | None => Ok(()),
        };
        adaptive.map_err(|problem| problem.within("adaptive"))?;
        Ok(Self {
            breaker: only_one("breaker", &own.breaker, inner.map(|inner| &inner.breaker))?,
            pace: only_one("pace", &own.pace, inner.map(|inner| &inner.pace))?,
            pause: only_one("pause", &own.pause, inner.map(|inner| &inner.pause))?,
            adaptive: only_one("adaptive", &own.adaptive, inner.map(|inner| &inner.adaptive))?,
            retries_first: own.retries_first || inner.is_some_and(|inner| inner.retries_first),
        })
    }

    /// The same towards a fallback model, which may have a pace of its own.
    pub(super) fn towards(&self, fallback: Option<&Fallback>) -> Result<Self, Problem> {
        let own = fallback.and_then(|fallback| fallback.pace);
        own.iter()
            .try_for_each(PaceConfig::check)
            .map_err(|it| it.within("pace").within("fallback"))?;
        Ok(Self { pace: own.or(self.pace), ..self.clone() })
    }

    /// Whether each client needs a [`Gate`].
    pub(crate) fn is_per_client(&self) -> bool {
        let own_pace = self.pace.is_some_and(|pace| !pace.shared);
        own_pace || self.breaker.is_some() || self.pause.is_some() || self.adaptive.is_some()
    }

    /// A pacer for all clients together, if the policy has one.
    pub(crate) fn shared_pacer(&self) -> Option<Pacer> {
        self.pace.filter(|pace| pace.shared).map(Pacer::new)
    }

    /// Whether the policy looks at the `x-ratelimit-*` headers.
    pub(crate) fn reads_limits(&self) -> bool {
        matches!(self.adaptive, Some(Adaptive::Steady))
    }
}

/// What a gate says about the next request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Send it now.
    Go,
    /// Ask again at this time, or after the next reply.
    Hold(Time),
    /// Fail it without sending.
    Refuse(GiveUp),
}

impl Verdict {
    #[inline]
    fn not_before(ready: Time, now: Time) -> Self {
        if ready <= now { Self::Go } else { Self::Hold(ready) }
    }

    #[inline]
    fn and(self, next: impl FnOnce() -> Self) -> Self {
        if self == Self::Go { next() } else { self }
    }
}

/// The job that wants to be sent, as its client knows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    /// When it arrived.
    pub(crate) arrival: Time,
    /// When its caller stops waiting; may be [`Time::NEVER`].
    pub(crate) deadline: Time,
    /// Its size, of which a policy must not read the output.
    pub(crate) size: Size,
}

/// The request that a reply answers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sent {
    /// When it was sent.
    pub(crate) at: Time,
    /// Its size; the output is what the reply's `usage` reports.
    pub(crate) size: Size,
}

#[derive(Clone, Debug)]
enum Learner {
    Aimd(aimd::Aimd),
    Cubic(cubic::Cubic),
    Throttle(throttle::Throttle),
    Steady(Box<steady::Steady>),
}

/// One client's state towards one model.
#[derive(Clone, Debug)]
pub(crate) struct Gate<'a> {
    learner: Option<Learner>,
    breaker: Option<Box<breaker::Breaker<'a>>>,
    pacer: Option<Box<Pacer>>,
    pause: Option<&'a Pause>,
    paused_until: Time,
}

impl<'a> Gate<'a> {
    /// The gate of a client that has sent nothing yet.
    pub(crate) fn new(config: &'a GateConfig) -> Self {
        Self {
            learner: config.adaptive.as_ref().map(|adaptive| match *adaptive {
                Adaptive::Aimd(config) => Learner::Aimd(aimd::Aimd::new(config)),
                Adaptive::Cubic(config) => Learner::Cubic(cubic::Cubic::new(config)),
                Adaptive::Throttle(config) => Learner::Throttle(throttle::Throttle::new(config)),
                Adaptive::Steady => Learner::Steady(Box::default()),
            }),
            breaker: config.breaker.as_ref().map(|it| Box::new(breaker::Breaker::new(it))),
            pacer: config.pace.filter(|pace| !pace.shared).map(|it| Box::new(Pacer::new(it))),
            pause: config.pause.as_ref(),
            paused_until: Time::ZERO,
        }
    }

    /// Whether a request of this size may go now.
    #[inline]
    pub(crate) fn check(&mut self, now: Time, job: &Waiting, jitter: &mut Stream) -> Verdict {
        let size = &job.size;
        let breaker = self.breaker.as_mut().map_or(Verdict::Go, |breaker| breaker.check(now));
        let paced = |pacer: &mut Box<Pacer>| Verdict::not_before(pacer.ready_at(now, size), now);
        breaker
            .and(|| Verdict::not_before(self.paused_until, now))
            .and(|| self.pacer.as_mut().map_or(Verdict::Go, paced))
            .and(|| match &mut self.learner {
                Some(Learner::Aimd(aimd)) => aimd.check(),
                Some(Learner::Cubic(cubic)) => cubic.check(now),
                Some(Learner::Throttle(throttle)) => throttle.check(now, jitter),
                Some(Learner::Steady(steady)) => steady.check(now, job, jitter),
                None => Verdict::Go,
            })
    }

    /// A request has passed. Exactly one [`on_reply`](Self::on_reply) follows.
    #[inline]
    pub(crate) fn on_send(&mut self, now: Time, size: &Size) {
        if let Some(breaker) = &mut self.breaker {
            breaker.on_send();
        }
        if let Some(pacer) = &mut self.pacer {
            pacer.take(now, size);
        }
        match &mut self.learner {
            Some(Learner::Aimd(aimd)) => aimd.on_send(),
            Some(Learner::Cubic(cubic)) => cubic.on_send(now),
            Some(Learner::Steady(steady)) => steady.on_send(now, size),
            Some(Learner::Throttle(_)) | None => {}
        }
    }

    /// Learns from a reply.
    #[inline]
    pub(crate) fn on_reply(&mut self, now: Time, sent: &Sent, reply: &Reply, jitter: &mut Stream) {
        if let Some(breaker) = &mut self.breaker {
            breaker.on_reply(now, sent.at, reply);
        }
        if let Some(pause) = self.pause.filter(|pause| pause.on.contains(reply)) {
            self.paused_until = now + pause.lasting;
        }
        match &mut self.learner {
            Some(Learner::Aimd(aimd)) => aimd.on_reply(now - sent.at, reply),
            Some(Learner::Cubic(cubic)) => cubic.on_reply(now, reply),
            Some(Learner::Throttle(throttle)) => throttle.on_reply(now, reply),
            Some(Learner::Steady(steady)) => steady.on_reply(now, sent, reply, jitter),
            None => {}
        }
    }
}

/// Whether a reply says that the server is taking no more, as a general-purpose client sees it.
#[inline]
fn is_pushback(reply: &Reply) -> bool {
    reply.is_throttled() || matches!(reply.kind, ReplyKind::Overloaded | ReplyKind::Timeout)
}
