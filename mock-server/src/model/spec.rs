//! A server's settings, checked and completed from the tier and the published figures.

use super::{LatencyConfig, Limits, ModelConfig, ModelFacts, ModelId, Overload};
use super::{ProjectConfig, ProjectId, RampConfig, ServerConfig};
use crate::base::{Number, Problem, Span, find_keyword};
use std::collections::BTreeSet;

/// Limits that one or more models draw on.
#[derive(Clone, Debug, PartialEq)]
pub struct PoolSpec {
    /// The name of its model, or the `pool` that its models state.
    pub name: String,
    /// The organisation's limits.
    pub limits: Limits,
}

/// One model as the server offers it.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelSpec {
    /// As requests write it.
    pub name: String,
    /// A position in [`ServerSpec::pools`].
    pub pool: usize,
    /// Whether the organisation may call it.
    pub access: bool,
    /// Sizes and prices.
    pub facts: ModelFacts,
    /// How long its replies take.
    pub latency: LatencyConfig,
    /// Its sources of 503s.
    pub overload: Overload,
}

/// Everything that a [`Server`](super::Server) needs besides a seed.
#[derive(Clone, Debug)]
pub struct ServerSpec {
    /// What the user wrote.
    pub config: ServerConfig,
    /// The ramp limit, if it applies.
    pub ramp: Option<RampConfig>,
    /// The default model, then the others.
    pub models: Vec<ModelSpec>,
    /// The sets of limits.
    pub pools: Vec<PoolSpec>,
    /// The projects, by name.
    pub projects: Vec<(String, ProjectConfig)>,
}

impl ServerSpec {
    /// The most models, and the most projects, that a server has.
    pub const MOST_NAMES: usize = 256;

    /// Checks `config`. Paths in a problem start inside `[server]`.
    pub fn new(config: ServerConfig) -> Result<Self, Problem> {
        check(&config)?;
        let by_tier = config.tier.is_none_or(|tier| tier.ramp).then(RampConfig::default);
        let mut spec = Self {
            ramp: config.ramp.or(by_tier).filter(|ramp| ramp.enabled),
            models: Vec::new(),
            pools: Vec::new(),
            projects: config.projects.clone().into_iter().collect(),
            config,
        };
        let names: Vec<String> = spec.config.models.keys().cloned().collect();
        for name in std::iter::once(&ModelFacts::all()[0].name).chain(&names) {
            spec.add_model(name)
                .map_err(|problem| problem.within(name.as_str()).within("models"))?;
        }
        for position in 0..spec.config.incident.len() {
            if let Some(name) = spec.config.incident[position].model.clone() {
                let at =
                    |message| Problem::at("model", message).within(position).within("incident");
                let model = spec.known_model(&name).map_err(at)?;
                spec.config.incident[position].model = Some(spec.model(model).name.clone());
            }
        }
        Ok(spec)
    }

    /// The model with this id.
    #[inline]
    pub fn model(&self, id: ModelId) -> &ModelSpec {
        &self.models[usize::from(id.0)]
    }

    /// The organisation's limits on `model`.
    pub fn limits(&self, model: ModelId) -> Limits {
        self.pools[self.model(model).pool].limits
    }

    /// The model with exactly this name, if the server offers it already.
    pub fn find_model(&self, name: &str) -> Option<ModelId> {
        self.models.iter().position(|model| model.name == name).map(|found| ModelId(found as u16))
    }

    /// A model that is configured or has published prices, or a message that suggests one.
    pub fn known_model(&mut self, name: &str) -> Result<ModelId, String> {
        let mut known: Vec<&str> = self.models.iter().map(|model| model.name.as_str()).collect();
        let published = ModelFacts::all().iter().map(|facts| facts.name.as_str());
        known.extend(published.filter(|name| self.find_model(name).is_none()));
        let found = find_keyword("model", name, &known).map_err(|message| {
            format!("{message}\nto add a model, write a [server.models.\"{name}\"] table")
        })?;
        let name = known[found].to_owned();
        self.add_model(&name).map_err(|problem| problem.message)
    }

    /// The project called `name`, or a message that suggests one.
    pub fn project(&self, name: &str) -> Result<ProjectId, String> {
        let known: Vec<&str> = self.projects.iter().map(|(name, _)| name.as_str()).collect();
        find_keyword("project", name, &known).map(|found| ProjectId(found as u16))
    }

    /// Sets the traffic that the ramp has seen before time zero, unless the user did.
    pub fn establish(&mut self, input_tokens_per_minute: f64) {
        if let Some(ramp) = &mut self.ramp {
            ramp.established.get_or_insert(Number(input_tokens_per_minute));
        }
    }

    /// Offers `name`, with the tier's limits in a pool of its own unless it is configured.
    pub(super) fn add_model(&mut self, name: &str) -> Result<ModelId, Problem> {
        if let Some(id) = self.find_model(name) {
            return Ok(id);
        }
        if self.models.len() == Self::MOST_NAMES {
            return Err(Problem::new(format!(
                "too many models\nthe limit is {}",
                Self::MOST_NAMES
            )));
        }
        let own = self.config.models.get(name).cloned().unwrap_or_default();
        let overload = own.overload.unwrap_or(self.config.overload);
        overload.check().map_err(|problem| problem.within("overload"))?;
        let model = ModelSpec {
            name: name.to_owned(),
            pool: self.join_pool(name, &own)?,
            access: own.access.unwrap_or(self.config.tier.is_none_or(|tier| tier.access)),
            facts: facts(name, &own),
            latency: own.latency.unwrap_or(self.config.latency),
            overload,
        };
        self.models.push(model);
        Ok(ModelId(self.models.len() as u16 - 1))
    }

    fn join_pool(&mut self, model: &str, own: &ModelConfig) -> Result<usize, Problem> {
        let models = &self.config.models;
        let pool_of = |model: &str| -> String {
            models.get(model).and_then(|own| own.pool.clone()).unwrap_or_else(|| model.to_owned())
        };
        let name = pool_of(model);
        if pool_of(&name) != name {
            let message =
                format!("`{name}` is itself in a pool\ndid you mean `{}`?", pool_of(&name));
            return Err(Problem::at("pool", message));
        }
        let members = || models.iter().filter(|(member, _)| pool_of(member) == name);
        let is_model = models.contains_key(&name) || ModelFacts::nearest(&name).name == name;
        let alone = own.pool.is_some() && !is_model && members().count() == 1;
        let advice =
            "no other model is in this pool\nname another model, or a pool that one states";
        Problem::require(!alone, "pool", advice)?;
        let stated = members().fold(Limits::default(), |all, (_, member)| all.or(member.limits()));
        if own.limits().or(stated) != stated {
            return Err(Problem::new(format!(
                "the models of pool `{name}` state different limits\nstate each limit only once"
            )));
        }
        if let Some(found) = self.pools.iter().position(|pool| pool.name == name) {
            return Ok(found);
        }
        let by_tier = self.config.tier.map(|tier| tier.limits_for(&name)).unwrap_or_default();
        let limits = stated.or(self.config.limits()).or(by_tier);
        self.pools.push(PoolSpec { name, limits });
        Ok(self.pools.len() - 1)
    }
}

fn facts(name: &str, own: &ModelConfig) -> ModelFacts {
    let published = ModelFacts::nearest(name).clone();
    ModelFacts {
        context_window: own.context_window.unwrap_or(published.context_window),
        max_input: own.max_input.unwrap_or(published.max_input),
        max_output: own.max_output.unwrap_or(published.max_output),
        price: own.price.unwrap_or(published.price),
        long_context: own.long_context.or(published.long_context.filter(|_| own.price.is_none())),
        ..published
    }
}

fn check(config: &ServerConfig) -> Result<(), Problem> {
    if config.tier.is_none() && (config.rpm.is_none() || config.tpm.is_none()) {
        return Err(Problem::new(
            "the server has no limits to go by\nset `tier`, such as \"tier-1\" or \"unlimited\", or both `rpm` and `tpm`",
        ));
    }
    check_window(config.window)?;
    if let Some(ramp) = config.ramp {
        let per =
            Problem::require(ramp.per >= Span::SECOND, "per", "this is too short\nuse 1s or more");
        per.and(check_window(ramp.window)).map_err(|problem| problem.within("ramp"))?;
    }
    config.overload.check().map_err(|problem| problem.within("overload"))?;
    for (position, incident) in config.incident.iter().enumerate() {
        incident.check().map_err(|problem| problem.within(position).within("incident"))?;
    }
    check_keys(config)?;
    let too_many = format!("too many projects\nthe limit is {}", ServerSpec::MOST_NAMES);
    Problem::require(config.projects.len() <= ServerSpec::MOST_NAMES, "projects", &too_many)
}

/// A key picks a project, so it can have only one.
fn check_keys(config: &ServerConfig) -> Result<(), Problem> {
    let mut seen: BTreeSet<&str> = config.keys.iter().map(|key| key.trim()).collect();
    config.projects.iter().try_for_each(|(name, project)| {
        let own = project.keys.iter().all(|key| seen.insert(key.trim()));
        Problem::require(own, "keys", "one of these keys is listed twice\nlist each key only once")
            .map_err(|problem| problem.within(name.as_str()).within("projects"))
    })
}

fn check_window(window: Span) -> Result<(), Problem> {
    let usable = (Span::MILLISECOND..=Span::DAY).contains(&window);
    Problem::require(usable, "window", "this window is out of range\nuse 1ms to 24h")
}
