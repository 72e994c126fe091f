//! One seeded run of the API: the order of the checks, and the work that follows admission.

mod answer;
mod forecast;
mod running;

pub use forecast::Forecast;

use super::allowance::{Allowance, Scope, Unit};
use super::incidents::UnderWay;
use super::ramp::Ramp;
use super::{ApiError, BatchQueue, Fault, Incident, ModelId, Outages, ProjectId, ReplyKind};
use super::{Request, Response, Route, ServerSpec};
use crate::base::{Problem, Span, Stream, Time, Tokens, Usd};
use answer::Refusal;
use running::{Running, Work};

/// The emulated API.
///
/// Admitted work runs to its end whether or not anybody waits for it, so the server needs no word
/// from its caller after [`handle`](Self::handle).
#[derive(Clone, Debug)]
pub struct Server {
    spec: ServerSpec,
    seed: u64,
    dice: Stream,
    incidents: UnderWay,
    pools: Vec<Allowance>,
    models: Vec<ModelState>,
    ramp: Option<Ramp>,
    running: Running,
    spent: Usd,
    spent_by_project: Vec<Usd>,
}

#[derive(Clone, Debug)]
struct ModelState {
    /// Counted only where overload depends on it.
    in_flight: u64,
    outages: Option<Outages>,
    batches: BatchQueue,
}

impl Server {
    /// A server at time zero, with nothing in use.
    pub fn new(spec: ServerSpec, seed: u64) -> Self {
        let mut server = Self {
            seed,
            dice: Stream::new(seed, &["faults"]),
            incidents: UnderWay::default(),
            pools: Vec::new(),
            models: Vec::new(),
            ramp: spec.ramp.as_ref().map(Ramp::new),
            running: Running::default(),
            spent: Usd::default(),
            spent_by_project: vec![Usd::default(); spec.projects.len()],
            spec,
        };
        server.open_new_models();
        server
    }

    fn open_new_models(&mut self) {
        let (spec, seed) = (&self.spec, self.seed);
        for pool in &spec.pools[self.pools.len()..] {
            self.pools.push(Allowance::new(spec, pool.limits));
        }
        for model in &spec.models[self.models.len()..] {
            let queue = spec.pools[model.pool].limits.batch_queue;
            let turnarounds = Stream::new(seed, &["batches", &model.name]);
            self.models.push(ModelState {
                in_flight: 0,
                outages: model.overload.episodes.map(|it| Outages::new(it, seed, &model.name)),
                batches: BatchQueue::new(queue, spec.config.batch_turnaround, turnarounds),
            });
        }
    }

    /// The settings in force.
    pub fn spec(&self) -> &ServerSpec {
        &self.spec
    }

    /// Offers a model under any name, with the tier's limits in a pool of its own.
    pub fn add_model(&mut self, name: &str) -> Result<ModelId, Problem> {
        let id = self.spec.add_model(name)?;
        self.open_new_models();
        Ok(id)
    }

    /// Adds to the scripted incidents, and forgets those that are over.
    pub fn add_incident(&mut self, now: Time, incident: Incident) {
        self.spec.config.incident.retain(|incident| incident.period().end > now);
        self.spec.config.incident.push(incident);
        self.incidents = UnderWay::default();
    }

    /// The Batch queue of `model`. It is apart from the other limits.
    pub fn batches(&mut self, model: ModelId) -> &mut BatchQueue {
        &mut self.models[usize::from(model.0)].batches
    }

    /// Input tokens per minute that the ramp allowed at the latest request.
    #[inline]
    pub fn ramp_allowance(&self) -> Option<f64> {
        self.ramp.as_ref().map(Ramp::allowance)
    }

    /// Everything billed so far.
    pub fn spent(&self) -> Usd {
        self.spent
    }

    /// Counts `cost` against the spend limits.
    #[inline]
    pub fn bill(&mut self, project: Option<ProjectId>, cost: Usd) {
        self.spent += cost;
        if let Some(ProjectId(project)) = project {
            self.spent_by_project[usize::from(project)] += cost;
        }
    }

    /// Why `route` may not be used at all: no access, or no money left.
    #[inline]
    pub fn barred(&self, route: &Route) -> Option<(ReplyKind, &'static ApiError)> {
        let exhausted = |spent: Usd, limit: Option<Usd>| limit.is_some_and(|limit| spent >= limit);
        let project = route.project.map(|ProjectId(project)| usize::from(project));
        if !self.spec.model(route.model).access {
            Some((ReplyKind::NoAccess, &ApiError::MODEL_NOT_FOUND))
        } else if exhausted(self.spent, self.spec.config.spend_limit) {
            Some((ReplyKind::Quota, &ApiError::ORGANIZATION_SPEND))
        } else if project.is_some_and(|at| {
            exhausted(self.spent_by_project[at], self.spec.projects[at].1.spend_limit)
        }) {
            Some((ReplyKind::Quota, &ApiError::PROJECT_SPEND))
        } else {
            None
        }
    }

    /// Answers a request that arrives at `now`.
    #[inline]
    pub fn handle(&mut self, now: Time, request: &Request) -> Response {
        self.advance(now);
        let scripted = self.scripted_fault(now, request.route.model);
        let refusal = self.refusal(now, request, scripted.map(|fault| fault.error));
        self.respond(now, request, refusal, scripted)
    }

    /// Answers a request with `fault`, whatever the limits would say.
    pub fn handle_with(&mut self, now: Time, request: &Request, fault: Fault) -> Response {
        self.advance(now);
        let refusal = match fault.error {
            ReplyKind::Ok => self.refusal(now, request, None),
            _ => Some(Refusal::Scripted),
        };
        self.respond(now, request, refusal, Some(fault))
    }

    #[inline]
    fn scope(&mut self, model: ModelId, project: Option<ProjectId>) -> Scope<'_> {
        self.pools[self.spec.model(model).pool].scope(project)
    }

    #[inline]
    fn advance(&mut self, now: Time) {
        while let Some((ends, work)) = self.running.take_ended(now) {
            self.models[usize::from(work.model.0)].in_flight -= 1;
            self.scope(work.model, work.project).settle(ends, work.began, work.taken, work.used);
        }
        if let Some(ramp) = &mut self.ramp {
            ramp.advance(now);
        }
    }

    /// What the incidents under way do to a request: the first failure, and any header fault.
    #[inline]
    fn scripted_fault(&mut self, now: Time, model: ModelId) -> Option<Fault> {
        let mut combined: Option<Fault> = None;
        let (all, model) = (&self.spec.config.incident, &self.spec.model(model).name);
        for incident in self.incidents.at(now, all, model) {
            if self.dice.chance(incident.probability) {
                let headers = combined.and_then(|fault| fault.headers).or(incident.headers);
                let failure = combined.filter(|fault| fault.error != ReplyKind::Ok);
                combined = Some(Fault { headers, ..failure.unwrap_or(incident.fault()) });
            }
        }
        combined
    }

    /// The tokens that admitting `request` takes at once.
    #[inline]
    fn admission_tokens(&self, request: &Request) -> u64 {
        let output = self.spec.model(request.route.model).facts.output(&request.size);
        self.spec.config.charge.tokens(&request.size, output).0
    }

    /// The refusals that waiting cannot fix.
    #[inline]
    fn permanent_refusal(&mut self, request: &Request, tokens: u64) -> Option<Refusal> {
        let route = &request.route;
        if let Some((kind, error)) = self.barred(route) {
            return Some(Refusal::Permanent(kind, error));
        }
        if !self.spec.model(route.model).facts.fits(&request.size) {
            return Some(Refusal::Permanent(ReplyKind::Invalid, &ApiError::CONTEXT_LENGTH));
        }
        self.scope(route.model, route.project).outgrown_by(tokens).map(Refusal::TooLarge)
    }

    /// Runs the checks in order. Passing the request limits uses one request, whatever follows.
    #[inline]
    fn refusal(
        &mut self,
        now: Time,
        request: &Request,
        scripted: Option<ReplyKind>,
    ) -> Option<Refusal> {
        let scripted = scripted.filter(|&kind| kind != ReplyKind::Ok);
        if scripted.is_some_and(|kind| !kind.can_clear()) {
            return Some(Refusal::Scripted);
        }
        let tokens = self.admission_tokens(request);
        if let Some(refusal) = self.permanent_refusal(request, tokens) {
            return Some(refusal);
        }
        let mut scope = self.scope(request.route.model, request.route.project);
        if let Some((short, wait)) = scope.short_of(now, Unit::Request, 1, request.reads_limits) {
            return Some(Refusal::Limit(short, wait));
        }
        scope.take(now, Unit::Request, 1);
        if let Some((short, wait)) = scope.short_of(now, Unit::Token, tokens, request.reads_limits)
        {
            return Some(Refusal::Limit(short, wait));
        }
        if let Some(wait) = self.ramp_wait(request) {
            return Some(Refusal::SlowDown(wait));
        }
        if scripted.is_some() {
            return Some(Refusal::Scripted);
        }
        self.overloaded(now, request.route.model).then_some(Refusal::Overloaded)
    }

    #[inline]
    fn ramp_wait(&self, request: &Request) -> Option<Span> {
        self.ramp.as_ref().filter(|_| request.size.input.0 > 0).and_then(Ramp::wait)
    }

    #[inline]
    fn at_capacity(&self, model: ModelId) -> bool {
        let capacity = self.spec.model(model).overload.capacity;
        capacity.is_some_and(|most| self.models[usize::from(model.0)].in_flight >= most.0)
    }

    #[inline]
    fn overloaded(&mut self, now: Time, model: ModelId) -> bool {
        let outages = self.models[usize::from(model.0)].outages.as_mut();
        let episode = outages.and_then(|outages| outages.active(now));
        self.at_capacity(model)
            || episode.is_some_and(|(_, probability)| self.dice.chance(probability))
            || self.dice.chance(self.spec.model(model).overload.probability)
    }

    /// The times to the first token and to the last, at the present load.
    #[inline]
    fn service_times(&self, request: &Request, output: Tokens) -> (Span, Span) {
        let model = request.route.model;
        let others = self.models[usize::from(model.0)].in_flight;
        let slowdown = self.spec.model(model).overload.slowdown * others;
        (request.latency.first_token + slowdown, request.latency.whole(output) + slowdown)
    }

    /// Takes the tokens, bills the request and starts the work, which lasts `takes`.
    #[inline]
    fn admit(&mut self, now: Time, request: &Request, output: Tokens, takes: Span) -> Usd {
        let Route { model, project, service_tier, .. } = request.route;
        let (taken, used) = self.spec.config.charge.tokens(&request.size, output);
        let mut scope = self.scope(model, project);
        scope.take(now, Unit::Token, taken);
        let needs_settling = taken != used && scope.counts_tokens();
        if needs_settling || self.spec.model(model).overload.depends_on_load() {
            self.models[usize::from(model.0)].in_flight += 1;
            self.running.add(now + takes, Work { began: now, model, project, taken, used });
        }
        if let Some(ramp) = &mut self.ramp {
            ramp.take(request.size.input);
        }
        let cost = self.spec.model(model).facts.cost(&request.size, output, service_tier);
        self.bill(project, cost);
        cost
    }
}
