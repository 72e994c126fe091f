//! Strings and numbers within a schema's constraints.

use super::{Keywords, Maker, Unfit, count};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::Value;

const FORMATS: [(&str, &str); 11] = [
    ("date-time", "2027-01-01T00:00:00Z"),
    ("date", "2027-01-01"),
    ("time", "00:00:00Z"),
    ("duration", "P1D"),
    ("email", "user@example.com"),
    ("hostname", "example.com"),
    ("ipv4", "192.0.2.1"),
    ("ipv6", "2001:db8::1"),
    ("uri", "https://example.com/"),
    ("uuid", "00000000-0000-4000-8000-000000000000"),
    ("uuid4", "00000000-0000-4000-8000-000000000000"),
];

pub(super) fn string(
    maker: &mut Maker<'_>,
    keywords: &Keywords<'_>,
    variant: usize,
) -> Result<Value, Unfit> {
    let text = |name| keywords.get(name).and_then(|value| value.as_str());
    if let Some((_, sample)) = FORMATS.iter().find(|(name, _)| Some(*name) == text("format")) {
        maker.spend(sample.len())?;
        return Ok((*sample).into());
    }
    let least = count(keywords, "minLength").unwrap_or(0);
    let most = count(keywords, "maxLength").unwrap_or(usize::MAX);
    maker.spend(least + text("pattern").map_or(0, str::len))?;
    // As in JavaScript, `\d` and `\w` are ASCII. What does not parse, such as look-ahead, is ignored.
    let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
    if let Some(pattern) = text("pattern").and_then(|pattern| parser.parse(pattern).ok()) {
        let shortest = pattern.properties().minimum_len().unwrap_or(0);
        let (mut bytes, mut spare) = (Vec::new(), least.saturating_sub(shortest));
        write_match(maker, &pattern, &mut spare, &mut bytes)?;
        return Ok(String::from_utf8_lossy(&bytes).into());
    }
    let word = if variant == 0 { "text".to_owned() } else { format!("{variant}text") };
    let length = word.len().max(least).min(most);
    Ok(word.chars().cycle().take(length).collect::<String>().into())
}

/// A shortest match, with repetitions stretched by up to `spare` bytes.
fn write_match(
    maker: &mut Maker<'_>,
    pattern: &Hir,
    spare: &mut usize,
    out: &mut Vec<u8>,
) -> Result<(), Unfit> {
    let shortest = |pattern: &Hir| pattern.properties().minimum_len().unwrap_or(usize::MAX);
    maker.spend(1)?;
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            maker.spend(literal.0.len())?;
            out.extend_from_slice(&literal.0);
        }
        HirKind::Class(Class::Bytes(class)) => {
            let allowed = |byte: &u8| class.iter().any(|it| (it.start()..=it.end()).contains(byte));
            out.extend((b'a'..=b'z').chain(b'1'..=b'~').chain(0..=b'0').find(allowed));
        }
        HirKind::Class(Class::Unicode(class)) => {
            out.extend(class.iter().take(1).flat_map(|it| it.start().to_string().into_bytes()));
        }
        HirKind::Repetition(repeat) => {
            let each = shortest(&repeat.sub).max(1);
            let room = repeat.max.map_or(usize::MAX, |max| (max - repeat.min) as usize);
            let extra = spare.div_ceil(each).min(room);
            *spare = spare.saturating_sub(extra.saturating_mul(each));
            for _ in 0..repeat.min as usize + extra {
                write_match(maker, &repeat.sub, spare, out)?;
            }
        }
        HirKind::Capture(group) => write_match(maker, &group.sub, spare, out)?,
        HirKind::Concat(parts) => {
            parts.iter().try_for_each(|part| write_match(maker, part, spare, out))?;
        }
        HirKind::Alternation(branches) => {
            maker.spend(branches.len())?;
            if let Some(branch) = branches.iter().min_by_key(|branch| shortest(branch)) {
                write_match(maker, branch, spare, out)?;
            }
        }
    }
    Ok(())
}

/// The number nearest to `1 + variant` that fits.
pub(super) fn number(keywords: &Keywords<'_>, whole: bool, variant: usize) -> Result<Value, Unfit> {
    let bound = |name| keywords.get(name).and_then(|value| value.as_f64());
    let (least, above) = (bound("minimum"), bound("exclusiveMinimum"));
    let (most, below) = (bound("maximum"), bound("exclusiveMaximum"));
    let low = least.into_iter().chain(above).fold(f64::MIN, f64::max);
    let high = most.into_iter().chain(below).fold(f64::MAX, f64::min);
    let step = bound("multipleOf").filter(|step| *step > 0.0);
    let unit = step.unwrap_or(1.0);
    let nearest = (1f64.max(low).min(high) / unit).round();
    let shift = variant as f64;
    let offsets = [shift, -shift].into_iter().chain((0..=100).flat_map(|n| [n, -n]).map(f64::from));
    let multiples = offsets.map(|offset| (nearest + offset) * unit);
    let between = step.is_none().then_some(low / 2.0 + high / 2.0);
    let fits = |number: &f64| {
        (low..=high).contains(number)
            && ![above, below].contains(&Some(*number))
            && (!whole || number.fract() == 0.0)
    };
    match multiples.chain(between).find(fits) {
        Some(number) if number.fract() == 0.0 && number.abs() < 9e18 => Ok((number as i64).into()),
        Some(number) => Ok(number.into()),
        None => Err(Unfit::Impossible("no number is within its bounds")),
    }
}
