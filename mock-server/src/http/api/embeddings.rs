//! `/v1/embeddings`. A vector has unit length, and depends on its input and on nothing else.

use super::ask::{self, Ask, Shape, Word};
use super::completion::{Completion, Content};
use crate::base::{Stream, Tokens};
use crate::http::failure::{Failure, parse_body, parse_part};
use crate::http::prompt::Length;
use crate::http::put::Json;
use crate::model::ServiceTier;
use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::BytesMut;
use serde::Deserialize;
use serde_json::value::RawValue;

const MOST_INPUTS: usize = 2_048;
const MOST_DIMENSIONS: usize = 4_096;

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    model: Word<'a>,
    input: &'a RawValue,
    dimensions: Option<usize>,
    encoding_format: Option<Encoding>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(variant_identifier, rename_all = "lowercase")]
enum Encoding {
    Float,
    Base64,
}

pub(super) struct Inputs {
    seeds: Vec<u64>,
    dimensions: usize,
    encoding: Encoding,
}

/// The size and seed of a string, or of an array of token ids.
fn measure(input: &RawValue) -> Result<(Tokens, u64), Failure> {
    let (tokens, text) = if input.get().starts_with('[') {
        let ids: Vec<u32> = parse_part("input", input.get())?;
        (Tokens(ids.len() as u32), format!("{ids:?}").into())
    } else {
        let Word(text) = parse_part("input", input.get())?;
        (Length::of(&text).tokens(), text)
    };
    match tokens {
        Tokens(0) => Err(Failure::value("input", "an input cannot be empty")),
        _ => Ok((tokens, Stream::new(0, &[&text]).bits())),
    }
}

pub(super) fn read(body: &[u8]) -> Result<Ask, Failure> {
    let body: Body<'_> = parse_body(body)?;
    let first = body.input.get().strip_prefix('[').map(str::trim_ascii_start);
    let inputs: Vec<&RawValue> = match first {
        Some(first) if first.starts_with(['"', '[']) => parse_part("input", body.input.get())?,
        _ => vec![body.input],
    };
    if inputs.len() > MOST_INPUTS {
        return Err(Failure::value("input", format_args!("the most is {MOST_INPUTS} inputs")));
    }
    let usual = if body.model.0.ends_with("-large") { 3_072 } else { 1_536 };
    let dimensions = body.dimensions.unwrap_or(usual);
    if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
        return Err(Failure::value("dimensions", format_args!("use 1 to {MOST_DIMENSIONS}")));
    }
    let (sizes, seeds): (Vec<_>, _) = inputs.into_iter().map(measure).collect::<Result<_, _>>()?;
    let encoding = body.encoding_format.unwrap_or(Encoding::Float);
    Ok(Ask {
        model: ask::model_name(&body.model)?,
        input: Tokens(sizes.iter().map(|size| size.0).sum()),
        cap: Tokens(0),
        stream: false,
        service_tier: ServiceTier::Default,
        content: Content::Filler,
        shape: Shape::Embeddings(Inputs { seeds, dimensions, encoding }),
    })
}

fn vector(seed: u64, dimensions: usize) -> Vec<f32> {
    let mut stream = Stream::new(seed, &[]);
    let mut vector = Vec::with_capacity(dimensions + 3);
    while vector.len() < dimensions {
        let bits = stream.bits();
        // The half keeps every component, and so the length, from being zero.
        vector.extend([0, 16, 32, 48].map(|shift| f32::from((bits >> shift) as i16) + 0.5));
    }
    vector.truncate(dimensions);
    let length = vector.iter().map(|&x| f64::from(x * x)).sum::<f64>().sqrt();
    let scale = length.recip() as f32;
    vector.iter_mut().for_each(|x| *x *= scale);
    vector
}

pub(super) fn write(out: &mut BytesMut, reply: &Completion, inputs: &Inputs) {
    let bytes_each = match inputs.encoding {
        Encoding::Float => 13,
        Encoding::Base64 => 6,
    };
    out.reserve(inputs.seeds.len() * (inputs.dimensions * bytes_each + 64) + 400);
    put!(out, r#"{"object":"list","data":["#);
    for (index, &seed) in (0u64..).zip(&inputs.seeds) {
        put!(out, if index == 0 { "" } else { "," }, r#"{"object":"embedding","index":"#, index);
        put!(out, r#","embedding":"#);
        let vector = vector(seed, inputs.dimensions);
        match inputs.encoding {
            Encoding::Float => put!(out, Json(&vector), "}"),
            Encoding::Base64 => {
                let bytes: Vec<[u8; 4]> = vector.into_iter().map(f32::to_le_bytes).collect();
                put!(out, "\"", &*STANDARD.encode(bytes.as_flattened()), "\"}");
            }
        }
    }
    put!(out, r#"],"model":"#, Json(&*reply.model), r#","usage":{"prompt_tokens":"#, reply.input);
    put!(out, r#","total_tokens":"#, reply.input, "}}");
}
