//! The gate of the `recommended` policy; `docs/recommended.md` has the algorithm in prose.
//!
//! A limit saves up a minute of allowance, so a pause of less than that loses no throughput, while
//! every request sent into an empty limit is wasted. A refused client therefore stops altogether,
//! for longer the smaller its share is, and climbs back from the rate at which it was admitted.

mod health;
mod outlook;

use super::{Sent, Verdict, Waiting};
use crate::policy::GiveUp;
use health::Health;
use outlook::{Outlook, Patience};
use retrylab_mock::base::{Gauge, Span, Stream, Time};
use retrylab_mock::model::{HintSource, Reply, ReplyKind, Size};

/// Seconds over which the client's own admitted rate is averaged.
const MEMORY: f64 = 45.0;
/// A refusal this long after the last pause begins a new spell of trouble.
const QUIET: Span = Span::secs(120);

/// Requests, and tokens as the server counts them at admission.
type Amounts = [f64; 2];

fn amounts(size: &Size) -> Amounts {
    [1.0, f64::from(size.input.max(size.cap).0.max(1))]
}

fn add(sums: &mut Amounts, size: &Size, sign: f64) {
    sums.iter_mut()
        .zip(amounts(size))
        .for_each(|(sum, amount)| *sum = (*sum + sign * amount).max(0.0));
}

/// What refused the client last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bound {
    Requests,
    Tokens,
    Ramp,
    Outage,
}

impl Bound {
    fn of(reply: &Reply) -> Self {
        match reply.kind {
            ReplyKind::Rpm | ReplyKind::Rpd => Self::Requests,
            ReplyKind::Tpm | ReplyKind::Tpd => Self::Tokens,
            ReplyKind::SlowDown => Self::Ramp,
            _ => Self::Outage,
        }
    }

    fn weigh(self, amounts: Amounts) -> f64 {
        amounts[usize::from(self != Self::Requests)]
    }

    /// The headers that show this limit; of two token limits, the emptier.
    fn gauge(self, reply: &Reply) -> Option<Gauge> {
        let tokens = [reply.limits.tokens, reply.limits.project_tokens].into_iter().flatten();
        match self {
            Self::Requests => reply.limits.requests,
            Self::Tokens => tokens.min_by_key(|gauge| gauge.remaining),
            Self::Ramp | Self::Outage => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Steady {
    /// Sent and not refused, fading over `MEMORY`.
    admitted: Amounts,
    admitted_at: Time,
    in_flight: Amounts,
    health: Health,
    patience: Patience,
    /// `None` until the first refusal, and until then nothing is held back.
    bound: Option<Bound>,
    troubled_since: Time,
    outlook: Outlook,
    /// The length of the latest pause before jitter, in seconds.
    pause: f64,
    resume: Time,
    sent_since_resume: Amounts,
    /// Weight per second between the last two pauses, and at the start of the present climb.
    last_rate: f64,
    first_rate: f64,
    next_send: Time,
}

impl Steady {
    pub(super) fn check(&mut self, now: Time, job: &Waiting, jitter: &mut Stream) -> Verdict {
        self.patience.allowed = job.deadline - job.arrival;
        let Some(bound) = self.bound else { return Verdict::Go };
        let wanted = bound.weigh(amounts(&job.size));
        if self.outlook.runs_short(now, wanted, bound.weigh(self.in_flight), self.own_rate(bound)) {
            let (pause, draw) = (self.pause_length(now, bound), jitter.unit());
            let until = match self.outlook.window_end() {
                Some(end) => end + Span::from_secs(0.2 * pause * draw),
                None => now + Span::from_secs(0.55 * pause * draw),
            };
            self.stop(now, bound, until);
        }
        let ready = self.next_send.max(self.resume);
        if job.deadline < Time::NEVER && ready.max(now) + self.patience.needed() > job.deadline {
            return Verdict::Refuse(GiveUp::Deadline);
        }
        Verdict::not_before(ready, now)
    }

    pub(super) fn on_send(&mut self, now: Time, size: &Size) {
        if let Some(bound) = self.bound {
            if self.sent_since_resume == Amounts::default() {
                let own = self.own_rate(bound);
                self.first_rate = (0.7 * self.last_rate).clamp(1.3 * own, 5.0 * own);
            }
            let gap = (bound.weigh(amounts(size)) / self.first_rate).min(6.0 + 0.45 * self.pause);
            let climb =
                (now - self.resume).as_secs() / if bound == Bound::Ramp { 25.0 } else { 18.0 };
            self.next_send = now + Span::from_secs(gap * libm::exp(-climb * climb));
        }
        self.health.on_send(now);
        self.count_admitted(now, size, 1.0);
        add(&mut self.in_flight, size, 1.0);
        add(&mut self.sent_since_resume, size, 1.0);
    }

    pub(super) fn on_reply(&mut self, now: Time, sent: &Sent, reply: &Reply, jitter: &mut Stream) {
        add(&mut self.in_flight, &sent.size, -1.0);
        // The reply to a request from before the pause has already been acted on.
        let is_news = sent.at >= self.resume;
        if reply.kind == ReplyKind::Ok {
            self.patience.learn(now - sent.at);
            if is_news {
                self.health.on_success();
            }
        } else {
            self.count_admitted(now, &sent.size, -1.0);
        }
        if reply.kind.can_clear() && (reply.is_throttled() || self.health.on_failure(sent.at)) {
            let hint = reply.hints.first(HintSource::ALL);
            if is_news {
                self.on_refusal(now, sent, reply, hint, jitter.unit());
            }
            self.resume = self.resume.max(now + hint.unwrap_or_default());
        }
        if let Some(gauge) = self.bound.and_then(|bound| bound.gauge(reply)) {
            self.outlook.read(sent.at, gauge, reply.kind == ReplyKind::Ok, is_news);
        }
    }

    fn on_refusal(&mut self, now: Time, sent: &Sent, reply: &Reply, hint: Option<Span>, draw: f64) {
        let bound = Bound::of(reply);
        if self.bound.is_none() || now - self.resume > QUIET {
            self.troubled_since = now;
        }
        if self.bound.replace(bound) != Some(bound) {
            self.outlook.forget();
        }
        self.pause = self.pause_length(now, bound);
        let shown = |gauge| self.outlook.wait(gauge, bound.weigh(amounts(&sent.size)));
        let wait = hint.or_else(|| bound.gauge(reply).map(shown)).unwrap_or_default();
        // A window saves nothing up, so there a pause beyond its end would lose throughput.
        let own =
            if self.outlook.window_end().is_some() { 0.0 } else { self.pause * (0.6 + 0.4 * draw) };
        let length = Span::from_secs(own).max(wait + Span::from_secs(0.2 * self.pause * draw));
        self.stop(now, bound, now + length);
    }

    /// Seconds. Short for a client with a large share, whose refusals are few beside its
    /// successes, and short at the start of trouble, which may be a single stray refusal.
    fn pause_length(&self, now: Time, bound: Bound) -> f64 {
        let by_rate = 20.0 / libm::cbrt(self.own_rate(Bound::Requests));
        let by_share = 6.0 / self.outlook.share(self.own_rate(bound));
        let by_trouble = 3.0 + 10.0 * (now - self.troubled_since).as_secs();
        let longest = if bound == Bound::Outage { 20.0 } else { 60.0 };
        by_rate
            .min(by_share)
            .min(by_trouble)
            .min(longest)
            .min(self.patience.allowed.as_secs() / 6.0)
    }

    fn stop(&mut self, now: Time, bound: Bound, until: Time) {
        let sent = bound.weigh(std::mem::take(&mut self.sent_since_resume));
        self.last_rate = sent / (now - self.resume).as_secs().max(1.0);
        self.resume = self.resume.max(until);
        self.next_send = self.resume;
    }

    /// Weight per second.
    fn own_rate(&self, bound: Bound) -> f64 {
        bound.weigh(self.admitted) / MEMORY
    }

    fn count_admitted(&mut self, now: Time, size: &Size, sign: f64) {
        let fade =
            libm::exp(-(now - std::mem::replace(&mut self.admitted_at, now)).as_secs() / MEMORY);
        self.admitted = self.admitted.map(|sum| sum * fade);
        add(&mut self.admitted, size, sign);
    }
}
