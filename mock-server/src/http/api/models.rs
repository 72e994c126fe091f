//! `/v1/models`.

use super::ask::{self, Word};
use super::unknown_model;
use crate::base::Time;
use crate::http::failure::Failure;
use crate::http::state::State;
use crate::model::ModelSpec;
use serde_json::{Value, json};

fn describe(state: &State, model: &ModelSpec) -> Value {
    let created = state.clock.timestamp(Time::ZERO);
    json!({ "id": model.name, "object": "model", "created": created, "owned_by": "system" })
}

/// The configured models, and any that requests have named.
pub(super) fn list(state: &State) -> Value {
    let offered = state.server.spec().models.iter().filter(|model| model.access);
    let data: Vec<Value> = offered.map(|model| describe(state, model)).collect();
    json!({ "object": "list", "data": data })
}

pub(super) fn get(state: &mut State, name: &str) -> Result<Value, Failure> {
    let model = state.model(&ask::model_name(&Word(name.into()))?)?;
    match state.server.spec().model(model) {
        model if model.access => Ok(describe(state, model)),
        _ => Err(unknown_model(name)),
    }
}
