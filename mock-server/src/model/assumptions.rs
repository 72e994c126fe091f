//! How much each of a server's settings can be trusted to match the real API.

use super::{ModelId, RampConfig, ServerConfig, ServerSpec};
use crate::base::Count;
use serde::Serialize;

crate::keywords! {
    /// Where a setting's value comes from.
    pub enum Evidence as "kind of evidence" {
        /// OpenAI states it.
        Documented = "documented",
        /// It fits what users have recorded.
        Observed = "observed",
        /// Our choice; nothing is published.
        Assumed = "assumed",
        /// The scenario sets it.
        Scenario = "scenario",
    }
}

/// One setting in force, and its standing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assumption {
    /// The key under `[server]`.
    pub setting: String,
    /// Its value, in words.
    pub value: String,
    /// Where the value comes from.
    pub evidence: Evidence,
}

impl ServerSpec {
    /// The settings that results depend on.
    pub fn assumptions(&self) -> Vec<Assumption> {
        use Evidence::{Assumed, Documented, Observed};
        let mut all = Vec::new();
        let mut add = |setting: &str, value: String, is_default: bool, standing| {
            let evidence = if is_default { standing } else { Evidence::Scenario };
            all.push(Assumption { setting: setting.to_owned(), value, evidence });
        };
        let (config, usual) = (&self.config, ServerConfig::default());
        let limits = self.limits(ModelId::default());
        let published = config.tier.filter(|tier| tier.as_of.is_some()).map(|tier| tier.limits);
        let shown =
            |limit: Option<Count>| limit.map_or("none".to_owned(), |limit| limit.to_string());
        add("rpm", shown(limits.rpm), published.is_some_and(|it| it.rpm == limits.rpm), Documented);
        add("tpm", shown(limits.tpm), published.is_some_and(|it| it.tpm == limits.tpm), Documented);
        let daily = format!("{} requests, {} tokens", shown(limits.rpd), shown(limits.tpd));
        let unset = limits.rpd.is_none() && limits.tpd.is_none();
        add("rpd, tpd", if unset { "none".to_owned() } else { daily }, unset, Assumed);
        add("limiter", config.limiter.to_string(), config.limiter == usual.limiter, Observed);
        add("window", config.window.to_string(), config.window == usual.window, Observed);
        add("charge", config.charge.to_string(), config.charge == usual.charge, Documented);
        add(
            "retry_after",
            config.retry_after.to_string(),
            config.retry_after == usual.retry_after,
            Documented,
        );
        match self.ramp {
            Some(ramp) => {
                let rule = RampConfig::default();
                let value =
                    format!("{} per {} above {} input TPM", ramp.growth, ramp.per, ramp.floor);
                let as_published =
                    (ramp.growth, ramp.per, ramp.floor) == (rule.growth, rule.per, rule.floor);
                add("ramp", value, as_published, Documented);
                let mechanism = format!("a bucket holding {} of the allowance", ramp.window);
                add("ramp.window", mechanism, ramp.window == rule.window, Assumed);
                let established = Count(ramp.established.unwrap_or_default().0.round() as u64);
                let derived = config.ramp.is_none_or(|ramp| ramp.established.is_none());
                add("ramp.established", format!("{established} input TPM"), derived, Assumed);
            }
            None => add("ramp", "off".to_owned(), false, Assumed),
        }
        for (name, set, default) in [
            ("latency.first_token", config.latency.first_token, usual.latency.first_token),
            ("latency.per_token", config.latency.per_token, usual.latency.per_token),
            ("latency.refusal", config.latency.refusal, usual.latency.refusal),
            ("batch_turnaround", config.batch_turnaround, usual.batch_turnaround),
        ] {
            add(name, set.to_string(), set == default, Assumed);
        }
        let calm = config.overload == usual.overload;
        add("overload", if calm { "none" } else { "as configured" }.to_owned(), calm, Assumed);
        for model in &self.models {
            let price = model.facts.price;
            let (input, output) = (price.input.dollars(), price.output.dollars());
            let stated = config.models.get(&model.name).is_some_and(|own| own.price.is_some());
            let standing = if model.facts.name == model.name { Observed } else { Assumed };
            let value = format!("${input} input, ${output} output per million tokens");
            add(&format!("models.{}.price", model.name), value, !stated, standing);
        }
        all
    }
}
