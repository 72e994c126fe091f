//! Request and token limits: the organisation's, and each project's under them.

use super::{LimitHeaders, Limits, ProjectId, ReplyKind, ServerSpec, Size};
use crate::base::{Count, Limiter, Quota, Span, Time, Tokens};

crate::keywords! {
    /// Which tokens count against the limit, and when.
    #[derive(Default)]
    pub enum Charge as "charging rule" {
        /// The larger of input and `max_tokens` at admission; any excess at completion.
        #[default]
        Openai = "openai",
        /// Input and output at admission.
        Actual = "actual",
        /// Input and `max_tokens` at admission, corrected at completion.
        Reserve = "reserve",
    }
}

impl Charge {
    /// The tokens taken at admission, and the total that stands after completion.
    #[inline]
    pub fn tokens(self, size: &Size, output: Tokens) -> (u64, u64) {
        let used = size.input.count() + output.count();
        match self {
            Self::Openai => {
                let taken = size.input.max(size.cap).count();
                (taken, taken.max(used))
            }
            Self::Actual => (used, used),
            Self::Reserve => (size.input.count() + size.cap.count(), used),
        }
    }
}

/// The figures that a 429's message quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// Which limit: `Rpm`, `Tpm`, `Rpd` or `Tpd`.
    pub dimension: ReplyKind,
    /// Whether it is the project's limit rather than the organisation's.
    pub of_project: bool,
    /// The allowance.
    pub limit: u64,
    /// What is in use; filled in only for a caller that reads the limits.
    pub used: u64,
    /// What the request needs.
    pub requested: u64,
}

#[derive(Clone, Debug)]
struct Meter {
    dimension: ReplyKind,
    of_project: bool,
    limiter: Limiter,
}

impl Meter {
    fn shortfall(&self, used: u64, requested: u64) -> Shortfall {
        let Self { dimension, of_project, .. } = *self;
        Shortfall { dimension, of_project, limit: self.limiter.limit(), used, requested }
    }
}

/// Whether requests or tokens are being counted.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Request,
    Token,
}

/// The limits on one pool of models.
#[derive(Clone, Debug)]
pub(super) struct Allowance {
    meters: Vec<Meter>,
    /// For no project and then for each project: by unit, the meters that apply, in order.
    scopes: Vec<[Vec<usize>; 2]>,
}

impl Allowance {
    pub(super) fn new(spec: &ServerSpec, limits: Limits) -> Self {
        let mut meters = Vec::new();
        let mut add = |limits: Limits, of_project| {
            let per_minute = |Count(limit)| Quota::per_minute(limit, spec.config.window);
            let per_day = |Count(limit)| Quota { limit, period: Span::DAY, window: Span::DAY };
            [
                (ReplyKind::Rpm, limits.rpm.map(per_minute)),
                (ReplyKind::Rpd, limits.rpd.map(per_day)),
                (ReplyKind::Tpm, limits.tpm.map(per_minute)),
                (ReplyKind::Tpd, limits.tpd.map(per_day)),
            ]
            .map(|(dimension, quota)| {
                let limiter = Limiter::new(spec.config.limiter, quota?);
                meters.push(Meter { dimension, of_project, limiter });
                Some(meters.len() - 1)
            })
        };
        let organisation = add(limits, false);
        let projects = spec.projects.iter().map(|(_, project)| add(project.limits(), true));
        let scopes = std::iter::once([None; 4]).chain(projects).map(|project| {
            [0..2, 2..4].map(|dimensions| {
                dimensions.flat_map(|at| [project[at], organisation[at]]).flatten().collect()
            })
        });
        let scopes = scopes.collect();
        Self { meters, scopes }
    }

    /// The limits that apply to `project`.
    #[inline]
    pub(super) fn scope(&mut self, project: Option<ProjectId>) -> Scope<'_> {
        let position = project.map_or(0, |ProjectId(id)| usize::from(id) + 1);
        Scope { meters: &mut self.meters, applying: &self.scopes[position] }
    }
}

pub(super) struct Scope<'a> {
    meters: &'a mut [Meter],
    applying: &'a [Vec<usize>; 2],
}

impl Scope<'_> {
    #[inline]
    pub(super) fn counts_tokens(&self) -> bool {
        !self.applying[Unit::Token as usize].is_empty()
    }

    /// The token limit that `tokens` can never fit.
    #[inline]
    pub(super) fn outgrown_by(&self, tokens: u64) -> Option<Shortfall> {
        let mut meters = self.applying[Unit::Token as usize].iter().map(|&at| &self.meters[at]);
        meters.find(|meter| tokens > meter.limiter.limit()).map(|meter| meter.shortfall(0, tokens))
    }

    /// The first limit without room for `amount`, and the time until it has.
    #[inline(always)]
    pub(super) fn short_of(
        &mut self,
        now: Time,
        unit: Unit,
        amount: u64,
        with_usage: bool,
    ) -> Option<(Shortfall, Span)> {
        self.applying[unit as usize].iter().find_map(|&at| {
            let meter = &mut self.meters[at];
            let wait = meter.limiter.wait(now, amount);
            (wait > Span::ZERO).then(|| {
                let used = if with_usage { meter.limiter.used(now) } else { 0 };
                (meter.shortfall(used, amount), wait)
            })
        })
    }

    #[inline]
    pub(super) fn take(&mut self, now: Time, unit: Unit, amount: u64) {
        for &at in &self.applying[unit as usize] {
            self.meters[at].limiter.take(now, amount);
        }
    }

    pub(super) fn settle(&mut self, now: Time, taken_at: Time, taken: u64, used: u64) {
        for &at in &self.applying[Unit::Token as usize] {
            self.meters[at].limiter.settle(now, taken_at, taken, used);
        }
    }

    pub(super) fn headers(&mut self, now: Time) -> LimitHeaders {
        let mut headers = LimitHeaders::default();
        for &at in self.applying.iter().flatten() {
            let meter = &mut self.meters[at];
            let header = match (meter.dimension, meter.of_project) {
                (ReplyKind::Rpm, false) => &mut headers.requests,
                (ReplyKind::Tpm, false) => &mut headers.tokens,
                (ReplyKind::Tpm, true) => &mut headers.project_tokens,
                _ => continue,
            };
            *header = Some(meter.limiter.gauge(now));
        }
        headers
    }
}
