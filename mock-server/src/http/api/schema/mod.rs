//! Makes a small JSON value that fits a JSON Schema.

mod scalar;

use serde_json::{Map, Value};
use std::fmt;

/// The most levels of nesting, with each `$ref` and each choice of branch as one.
const DEEPEST: usize = 48;
/// About the most bytes of value, abandoned branches included. It bounds time as well.
const BUDGET: usize = 512 << 10;

pub(super) enum Unfit {
    /// No finite value fits this part; another branch may do.
    Impossible(&'static str),
    /// The whole schema is refused.
    Refused(String),
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Impossible(cause) => f.write_str(cause),
            Self::Refused(cause) => f.write_str(cause),
        }
    }
}

type Keywords<'a> = std::collections::BTreeMap<&'a str, &'a Value>;

pub(super) fn example(schema: &str) -> Result<String, Unfit> {
    let root: Value =
        serde_json::from_str(schema).map_err(|error| Unfit::Refused(error.to_string()))?;
    let make =
        |lean| Maker { root: &root, lean, entered: Vec::new(), spent: 0 }.value(&[&root], 0, 0);
    Ok(make(false).or_else(|_| make(true))?.to_string())
}

struct Maker<'a> {
    root: &'a Value,
    /// Whether to leave out all that may be left out, for a schema that is too rich to fill in.
    lean: bool,
    /// The `$ref`s that lead to the value being made.
    entered: Vec<&'a str>,
    spent: usize,
}

/// `Ok(None)` where a part that cannot be made may be left out.
fn optional(made: Result<Value, Unfit>) -> Result<Option<Value>, Unfit> {
    match made {
        Err(Unfit::Impossible(_)) => Ok(None),
        made => made.map(Some),
    }
}

fn count(keywords: &Keywords<'_>, name: &str) -> Option<usize> {
    keywords.get(name)?.as_u64().map(|count| count.min(BUDGET as u64 + 1) as usize)
}

fn list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

impl<'a> Maker<'a> {
    fn spend(&mut self, bytes: usize) -> Result<(), Unfit> {
        self.spent += bytes;
        match self.spent {
            ..=BUDGET => Ok(()),
            _ => Err(Unfit::Refused("a value that fits it would be too large".to_owned())),
        }
    }

    /// A value that fits all of `schemas`. Values of different `variant` differ where they can.
    fn value(
        &mut self,
        schemas: &[&'a Value],
        depth: usize,
        variant: usize,
    ) -> Result<Value, Unfit> {
        let entered = self.entered.len();
        let mut parts = Vec::new();
        let made = (schemas.iter().try_for_each(|schema| self.gather(schema, depth, &mut parts)))
            .and_then(|()| self.choose(&parts, 0, depth, variant));
        self.entered.truncate(entered);
        made
    }

    /// Collects `schema` and whatever it includes by `$ref` and `allOf`.
    fn gather(
        &mut self,
        schema: &'a Value,
        depth: usize,
        parts: &mut Vec<&'a Map<String, Value>>,
    ) -> Result<(), Unfit> {
        if depth > DEEPEST {
            return Err(Unfit::Refused(format!("it nests deeper than {DEEPEST} levels")));
        }
        self.spend(4)?;
        let schema = match schema {
            Value::Object(schema) => schema,
            Value::Bool(true) => return Ok(()),
            Value::Bool(false) => return Err(Unfit::Impossible("it allows no value")),
            _ => return Err(Unfit::Refused("a schema must be an object".to_owned())),
        };
        parts.push(schema);
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str) {
            self.spend((reference.len() + self.entered.len()) / 8)?;
            // Meeting a `$ref` again need not be a cycle: two parts may extend one base.
            let visits = self.entered.iter().filter(|entered| **entered == reference).count();
            if visits > if self.lean { 2 } else { 0 } {
                return Err(Unfit::Impossible("it requires a value to contain itself"));
            }
            let pointer = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
            let target = pointer.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            let dangling = || Unfit::Refused("a `$ref` points at nothing in it".to_owned());
            self.entered.push(reference);
            self.gather(target.ok_or_else(dangling)?, depth + 1, parts)?;
        }
        list(schema.get("allOf")).iter().try_for_each(|part| self.gather(part, depth + 1, parts))
    }

    /// Takes the first workable branch of each `anyOf` and `oneOf` in `parts[from..]`.
    fn choose(
        &mut self,
        parts: &[&'a Map<String, Value>],
        from: usize,
        depth: usize,
        variant: usize,
    ) -> Result<Value, Unfit> {
        self.spend(parts.len())?;
        let branching = (from..parts.len())
            .find_map(|at| Some((at, parts[at].get("anyOf").or(parts[at].get("oneOf"))?)));
        let Some((at, branches)) = branching else { return self.make(parts, depth, variant) };
        let branches = list(Some(branches));
        self.spend(branches.len())?;
        let null = branches.iter().find(|branch| self.lean && branch["type"] == "null");
        for branch in null.into_iter().chain(branches) {
            let (entered, mut parts) = (self.entered.len(), parts.to_vec());
            let made = (self.gather(branch, depth + 1, &mut parts))
                .and_then(|()| self.choose(&parts, at + 1, depth + 1, variant));
            self.entered.truncate(entered);
            if let Some(value) = optional(made)? {
                return Ok(value);
            }
        }
        Err(Unfit::Impossible("none of its alternatives can be met"))
    }

    fn make(
        &mut self,
        parts: &[&'a Map<String, Value>],
        depth: usize,
        variant: usize,
    ) -> Result<Value, Unfit> {
        self.spend(6 + parts.iter().map(|part| part.len()).sum::<usize>())?;
        let members = parts.iter().rev().flat_map(|part| part.iter());
        let keywords: Keywords<'a> = members.map(|(key, value)| (key.as_str(), value)).collect();
        let allowed = list(keywords.get("enum").copied());
        let listed = allowed.get(variant % allowed.len().max(1));
        if let Some(value) = keywords.get("const").copied().or(listed) {
            self.spend(value.to_string().len())?;
            return Ok(value.clone());
        }
        let kinds: Vec<&str> = match keywords.get("type") {
            Some(Value::String(kind)) => vec![kind],
            Some(kinds) => list(Some(kinds)).iter().take(7).filter_map(Value::as_str).collect(),
            None if keywords.contains_key("items") => vec!["array"],
            None if depth == 0 || keywords.contains_key("properties") => vec!["object"],
            None => vec!["string"],
        };
        if self.lean && kinds.contains(&"null") {
            return Ok(Value::Null);
        }
        let made = match kinds.iter().find(|kind| **kind != "null").or(kinds.first()).copied() {
            Some("object") => self.object(parts, depth, variant),
            Some("array") => self.array(&keywords, depth),
            Some("string") => scalar::string(self, &keywords, variant),
            Some("integer") => scalar::number(&keywords, true, variant),
            Some("number") => scalar::number(&keywords, false, variant),
            Some("boolean") => Ok(variant.is_multiple_of(2).into()),
            Some("null") => Ok(Value::Null),
            _ => Err(Unfit::Refused("a `type` is not one of JSON's".to_owned())),
        };
        if kinds.contains(&"null") { Ok(optional(made)?.unwrap_or_default()) } else { made }
    }

    fn object(
        &mut self,
        parts: &[&'a Map<String, Value>],
        depth: usize,
        variant: usize,
    ) -> Result<Value, Unfit> {
        let mut properties = std::collections::BTreeMap::<&str, (bool, Vec<&Value>)>::new();
        for part in parts {
            for (name, schema) in
                part.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                self.spend(name.len() + 1)?;
                properties.entry(name).or_default().1.push(schema);
            }
            for name in list(part.get("required")).iter().map(|it| it.as_str().unwrap_or_default())
            {
                self.spend(name.len() + 1)?;
                let (required, schemas) = properties.entry(name).or_default();
                *required = true;
                if schemas.is_empty() {
                    schemas.extend(part.get("additionalProperties").filter(|it| it.is_object()));
                }
            }
        }
        let mut object = Map::new();
        properties.retain(|_, (required, _)| *required || !self.lean);
        for (name, (required, schemas)) in properties {
            let made = self.value(&schemas, depth + 1, variant);
            let made = if required { Some(made?) } else { optional(made)? };
            object.extend(made.map(|value| (name.to_owned(), value)));
        }
        Ok(object.into())
    }

    fn array(&mut self, keywords: &Keywords<'a>, depth: usize) -> Result<Value, Unfit> {
        let items = keywords.get("items").copied();
        let leading = list(keywords.get("prefixItems").copied().or(items));
        let rest = items.filter(|items| !items.is_array());
        let least = count(keywords, "minItems").unwrap_or(0);
        let most = count(keywords, "maxItems").unwrap_or(usize::MAX);
        let mut array = Vec::new();
        let wanted = if self.lean { least } else { least.max(leading.len()).max(1).min(most) };
        for at in 0..wanted {
            let made = self.value(leading.get(at).or(rest).as_slice(), depth + 1, at);
            match if at < least { Some(made?) } else { optional(made)? } {
                Some(item) => array.push(item),
                None => break,
            }
        }
        Ok(array.into())
    }
}
