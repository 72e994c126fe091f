//! Scenarios, with their units, checks and options: refused with a message, or run to an end.

use crate::study::Vary;
use crate::{Options, Report, Scenario, Source, compare};
use toml::Value;

/// A file, followed by lines that start with `--set ` or `--vary `.
pub(super) fn typed(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    // A trace could name any file on this machine.
    if input.contains("trace") || input.contains("\\u") || input.contains("\\x") {
        return false;
    }
    let after = |option| input.lines().filter_map(move |line| line.strip_prefix(option));
    let mut set: Vec<String> = after("--set ").map(str::to_owned).collect();
    for vary in after("--vary ").filter_map(|text| text.parse::<Vary>().ok()) {
        assert!(vary.numbers().is_none_or(|numbers| numbers.len() == vary.values.len()));
        set.extend(vary.values.last().map(|value| format!("{}={value}", vary.key)));
    }
    run(input.split("\n--").next().unwrap_or_default(), set)
}

/// Each pair of bytes picks a value of a scenario that has every key, and one at the edge for it.
pub(super) fn extremes(input: &[u8]) -> bool {
    let mut scenario = Value::Table(include_str!("everything.toml").parse().expect("it is TOML"));
    let mut values = Vec::new();
    gather(&mut scenario, &mut values);
    for pair in input.chunks_exact(2) {
        let position = usize::from(pair[0]) % values.len();
        let edges: Vec<&str> = edges(values[position]).split(' ').collect();
        let edge = edges[usize::from(pair[1]) % edges.len()];
        if !edge.is_empty() {
            *values[position] = edge.parse().unwrap_or(edge.into());
        }
    }
    run(&toml::to_string(&scenario).expect("it is a table"), Vec::new())
}

fn gather<'a>(value: &'a mut Value, values: &mut Vec<&'a mut Value>) {
    match value {
        Value::Table(table) => table.iter_mut().for_each(|(_, inner)| gather(inner, values)),
        Value::Array(list) => list.iter_mut().for_each(|inner| gather(inner, values)),
        _ => values.push(value),
    }
}

/// What may stand in place of `value`, parted by spaces.
fn edges(value: &Value) -> &'static str {
    const WORDS: [&str; 5] = [
        "bucket fixed-window sliding-window",
        "openai actual reserve",
        "seconds milliseconds date message none",
        "overloaded timeout connection stream_error rpm tpd slow_down quota",
        "hold fail",
    ];
    const NUMBERS: &str = "0 1 2 1e-300 0.999999 1000000 4294967295 4294967296 9e15 1e19 1e308";
    let Some(text) = value.as_str() else {
        return if value.is_bool() { "true false" } else { NUMBERS };
    };
    match text {
        _ if text.contains('/') => "0/s 1/366d 1e-300/s 9/s 1/1ns",
        _ if text.ends_with('%') => NUMBERS,
        _ if text.starts_with(|c: char| c.is_ascii_digit()) => "0s 1ns 999us 1h 25h 366d",
        _ => WORDS.into_iter().find(|all| all.split(' ').any(|it| it == text)).unwrap_or_default(),
    }
}

fn run(text: &str, set: Vec<String>) -> bool {
    const MOST_JOBS_OR_CLIENTS: u32 = 500;
    let options = Options { set, runs: Some(1), ..Options::default() };
    let scenario = match Scenario::load(&Source::from_text("fuzz", text), &options) {
        Ok(scenario) => scenario,
        Err(error) => {
            assert!(error.to_string().starts_with("error: "));
            return false;
        }
    };
    if scenario.expected_jobs() > MOST_JOBS_OR_CLIENTS.into()
        || scenario.traffic.iter().any(|traffic| traffic.clients > MOST_JOBS_OR_CLIENTS)
    {
        return true;
    }
    let [first, second] = [(); 2].map(|()| compare(&scenario).map(|it| Report::new(&scenario, it)));
    match (first, second) {
        (Ok(first), Ok(second)) => {
            assert_eq!(first.json(), second.json());
            let shown = first.text() + &first.markdown();
            assert!(!shown.contains("NaN") || format!("{text}{options:?}").contains("NaN"));
        }
        // Any other cause is a job or an attempt that the run has lost count of.
        (Err(first), Err(second)) => assert!(first == second && first.cause.contains("the limit")),
        _ => panic!("only one of two runs was completed"),
    }
    true
}
