//! Tools and output formats, in the spellings of both Chat and Responses.

use super::completion::Content;
use super::schema;
use crate::http::failure::{Failure, excerpt, parse_part};
use crate::http::prompt::Length;
use serde::Deserialize;
use serde_json::value::RawValue;

/// The most JSON in `tools`, and in an output format.
const DEFINITION_LIMIT: usize = 1 << 20;

/// A tool, a choice of tool or an output format. Chat nests what Responses writes flat.
#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Definition<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    name: Option<String>,
    mode: Option<String>,
    #[serde(borrow, alias = "parameters")]
    schema: Option<&'a RawValue>,
    #[serde(borrow)]
    tools: Option<Vec<Definition<'a>>>,
    #[serde(borrow, alias = "json_schema", alias = "allowed_tools")]
    function: Option<Box<Definition<'a>>>,
}

impl<'a> Definition<'a> {
    fn is(&self, kind: &str) -> bool {
        self.kind.as_deref() == Some(kind)
    }

    fn inner(&self) -> &Self {
        self.function.as_deref().unwrap_or(self)
    }

    fn example(&self, param: &str) -> Result<String, Failure> {
        self.inner().schema.map_or(Ok("{}".to_owned()), |schema| {
            schema::example(schema.get()).map_err(|cause| {
                let message = format!("Invalid schema in '{param}': {cause}.");
                Failure::invalid(param, "invalid_json_schema", message)
            })
        })
    }
}

fn parse<'a, T: Deserialize<'a>>(param: &str, json: &'a RawValue) -> Result<T, Failure> {
    if json.get().len() > DEFINITION_LIMIT {
        return Err(Failure::value(param, "this is over the mock's limit of 1 MiB"));
    }
    parse_part(param, json.get())
}

/// The parameters that decide what a reply holds.
pub(super) struct Constraints<'a> {
    pub(super) tools: Option<&'a RawValue>,
    pub(super) tool_choice: Option<&'a RawValue>,
    pub(super) format: Option<&'a RawValue>,
    pub(super) format_param: &'static str,
}

impl Constraints<'_> {
    /// Definitions are part of the prompt.
    #[inline]
    pub(super) fn length(&self) -> Length {
        [self.tools, self.format].into_iter().flatten().map(|json| Length::of(json.get())).sum()
    }

    #[inline]
    pub(super) fn content(&self) -> Result<Content, Failure> {
        let tools: Option<Vec<_>> = self.tools.map(|json| parse("tools", json)).transpose()?;
        if let Some(choice) = self.tool_choice
            && let Some(tool) = forced(choice, tools.as_deref().unwrap_or_default())?
        {
            let name = tool.inner().name.clone().ok_or_else(|| Failure::missing("tools.name"))?;
            return Ok(Content::ToolCall { name, arguments: tool.example("tools")? });
        }
        let Some(format) = self.format else { return Ok(Content::Filler) };
        let format: Definition<'_> = parse(self.format_param, format)?;
        match format.kind.as_deref() {
            Some("text") => Ok(Content::Filler),
            Some("json_object") => Ok(Content::Json(r#"{"result":"text"}"#.to_owned())),
            Some("json_schema") => format.example(self.format_param).map(Content::Json),
            _ => {
                let cause = "'type' must be 'text', 'json_object' or 'json_schema'";
                Err(Failure::value(self.format_param, cause))
            }
        }
    }
}

/// The function that `choice` obliges the model to call.
fn forced<'t, 'a>(
    choice: &RawValue,
    tools: &'t [Definition<'a>],
) -> Result<Option<&'t Definition<'a>>, Failure> {
    let wrong = |cause: &str| Failure::value("tool_choice", cause);
    let mut functions = tools.iter().filter(|tool| tool.is("function"));
    if choice.get().starts_with('"') {
        return match &*parse::<String>("tool_choice", choice)? {
            "none" | "auto" => Ok(None),
            "required" if tools.is_empty() => Err(wrong("it needs 'tools'")),
            "required" => Ok(functions.next()),
            _ => Err(wrong("supported values are 'none', 'auto' and 'required'")),
        };
    }
    let choice: Definition<'_> = parse("tool_choice", choice)?;
    let named = match choice.inner() {
        _ if choice.is("function") => Some(&choice),
        Definition { mode: Some(mode), tools: Some(allowed), .. } if mode == "required" => {
            allowed.iter().find(|tool| tool.is("function"))
        }
        _ => None,
    };
    let Some(named) = named else { return Ok(None) };
    let name = named.inner().name.as_deref().ok_or_else(|| Failure::missing("tool_choice.name"))?;
    match functions.find(|tool| tool.inner().name.as_deref() == Some(name)) {
        None => Err(wrong(&format!("no function in 'tools' is named '{}'", excerpt(name)))),
        found => Ok(found),
    }
}
