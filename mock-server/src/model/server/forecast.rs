//! What only an all-knowing sender could see: whether a request would be admitted.

use super::Server;
use crate::base::{Share, Span, Time};
use crate::model::allowance::Unit;
use crate::model::{Charge, ReplyKind, Request};

/// What would become of a request, single random failures apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forecast {
    /// It would be admitted now, and take this long.
    Admitted(Span),
    /// It would be refused, and nothing changes that before this time.
    NotBefore(Time),
    /// It can never pass.
    Never,
}

impl Server {
    /// Looks ahead without using anything.
    pub fn forecast(&mut self, now: Time, request: &Request) -> Forecast {
        self.advance(now);
        let tokens = self.admission_tokens(request);
        if self.permanent_refusal(request, tokens).is_some() {
            return Forecast::Never;
        }
        let model = request.route.model;
        let next_completion = self.running.next_end();
        let refund =
            if self.spec.config.charge == Charge::Reserve { next_completion } else { Time::NEVER };
        let mut scope = self.scope(model, request.route.project);
        let mut short_until =
            |unit, amount| Some(now + scope.short_of(now, unit, amount, false)?.1);
        let requests = short_until(Unit::Request, 1);
        let tokens = short_until(Unit::Token, tokens).map(|until| until.min(refund));
        let ramp = self.ramp.as_ref().zip(self.ramp_wait(request));
        let ramp = ramp.map(|(ramp, wait)| (now + wait).min(ramp.next_tick()));
        let capacity = self.at_capacity(model).then_some(next_completion);
        let spec = self.spec.model(model);
        let outages = self.models[usize::from(model.0)].outages.as_mut();
        let episode = outages.and_then(|outages| outages.active(now));
        let incidents = self.incidents.at(now, &self.spec.config.incident, &spec.name);
        let failing = incidents.filter(|incident| incident.error != ReplyKind::Ok);
        let certain_failures = failing
            .map(|incident| (incident.period().end, incident.probability))
            .chain(episode)
            .chain([(Time::NEVER, spec.overload.probability)])
            .filter_map(|(until, probability)| (probability >= Share::WHOLE).then_some(until));
        match [requests, tokens, ramp, capacity].into_iter().flatten().chain(certain_failures).max()
        {
            Some(Time::NEVER) => Forecast::Never,
            Some(until) => Forecast::NotBefore(until),
            None => {
                Forecast::Admitted(self.service_times(request, spec.facts.output(&request.size)).1)
            }
        }
    }
}
