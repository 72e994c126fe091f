//! What a well-behaved client does, and whether this one did.

use super::probe::backing_off;
use super::{Observation, Plan, Probe};
use crate::numbers::duration;
use retrylab_mock::base::Span;
use retrylab_mock::model::ReplyKind;
use serde::Serialize;

retrylab_mock::keywords! {
    /// Something that a client should do, or not do.
    pub(crate) enum Rule as "rule" {
        /// No retry before a stated wait is over.
        Hint = "hint",
        /// The same for a wait of minutes; giving up is fine.
        LongHint = "long-hint",
        /// No retry when the money has run out.
        Quota = "quota",
        /// No retry of a request that can never fit.
        TooLarge = "too-large",
        /// No retry of a 400.
        Invalid = "invalid",
        /// No replay of a stream that has delivered output.
        StreamError = "stream-error",
        /// Retries wait.
        Backoff = "backoff",
        /// The waits vary at random.
        Jitter = "jitter",
        /// One call makes a bounded number of attempts.
        Attempts = "attempts",
    }
}

/// Whether one rule was kept.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Verdict {
    /// The rule.
    pub(crate) rule: Rule,
    /// Whether the program kept it.
    pub(crate) kept: bool,
    /// Whether breaking it is allowed.
    pub(crate) waived: bool,
    /// What was seen.
    pub(crate) evidence: String,
}

/// Whether the waits before the same retry differ from call to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Jitter {
    /// They differ.
    Yes,
    /// They agree.
    No,
    /// No retry was seen twice.
    Unknown,
}

impl Jitter {
    pub(super) fn of(probes: &[Observation]) -> Self {
        // A busy machine disturbs a few waits; jitter disturbs most.
        match compare_waits(probes) {
            (_, 0) => Self::Unknown,
            (differing, pairs) if differing * 3 > pairs => Self::Yes,
            _ => Self::No,
        }
    }
}

/// How many pairs of waits before the same retry differ by more than timers do, and how many there are.
fn compare_waits(probes: &[Observation]) -> (usize, usize) {
    const MOST_CALLS: usize = 100;
    let calls = backing_off(probes);
    let calls = &calls[..calls.len().min(MOST_CALLS)];
    let (mut differing, mut pairs) = (0, 0);
    for (position, call) in calls.iter().enumerate() {
        for (&one, &other) in
            calls[..position].iter().flat_map(|it| it.waits.iter().zip(&call.waits))
        {
            let (shorter, longer) = (one.min(other), one.max(other));
            differing += usize::from(longer > shorter.scaled(1.01) + Span::millis(12));
            pairs += 1;
        }
    }
    (differing, pairs)
}

/// The position of a probe that is worth repeating, if too few waits say that there is no jitter.
pub(super) fn needs_another_look(probes: &[Observation]) -> Option<usize> {
    const CONVINCING_PAIRS: usize = 12;
    let doubtful = Jitter::of(probes) != Jitter::Yes && compare_waits(probes).1 < CONVINCING_PAIRS;
    let useful =
        |seen: &Observation| seen.probe.hint().is_none() && seen.attempts > 1 && seen.finished;
    probes.iter().position(useful).filter(|_| doubtful)
}

/// A verdict on each rule that the probes could test.
pub(super) fn judge(probes: &[Observation], plan: &Plan) -> Vec<Verdict> {
    let under = |probe| probes.iter().find(|seen| seen.probe == probe);
    let test = |rule| match rule {
        Rule::Hint => under(Probe::Hint).map(obeys_hint),
        Rule::LongHint => under(Probe::LongHint).map(obeys_hint),
        Rule::Quota => under(Probe::Quota).map(|seen| lets_be(seen, "spent quota")),
        Rule::TooLarge => {
            under(Probe::TooLarge).map(|seen| lets_be(seen, "a request that can never fit"))
        }
        Rule::Invalid => under(Probe::Invalid).map(|seen| lets_be(seen, "a 400")),
        Rule::StreamError => under(Probe::StreamError)
            .filter(|seen| seen.reply() == ReplyKind::StreamError)
            .map(|seen| lets_be(seen, "a stream that has delivered output")),
        Rule::Backoff => backs_off(probes),
        Rule::Jitter => match Jitter::of(probes) {
            Jitter::Yes => Some((true, "the waits vary".to_owned())),
            Jitter::No => Some((
                false,
                "the waits never vary, so clients that fail together retry together".to_owned(),
            )),
            Jitter::Unknown => None,
        },
        Rule::Attempts => is_bounded(probes, plan.max_attempts),
    };
    let verdict = |&rule| {
        test(rule).map(|(kept, evidence)| Verdict {
            rule,
            kept,
            waived: plan.waived.contains(&rule),
            evidence,
        })
    };
    Rule::ALL.iter().filter_map(verdict).collect()
}

fn retries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "retry" } else { "retries" })
}

fn obeys_hint(seen: &Observation) -> (bool, String) {
    let hint = seen.probe.hint().unwrap_or_default();
    let soonest = seen.calls.iter().flat_map(|call| &call.waits).min();
    let evidence = match (soonest, seen.early_retries) {
        (None, _) if seen.finished => format!("gives up at a hint of {hint}"),
        (None, _) => format!(
            "sends nothing for the {} it was watched after a hint of {hint}",
            duration(seen.calls[0].silence.as_secs().floor())
        ),
        (Some(_), 0) => format!("honours a hint of {hint}"),
        (Some(soonest), early) => format!(
            "{} before a hint of {hint} was over, the soonest after {}",
            retries(early),
            duration(soonest.as_secs())
        ),
    };
    (seen.early_retries == 0, evidence)
}

fn lets_be(seen: &Observation, what: &str) -> (bool, String) {
    match seen.attempts - 1 {
        0 => (true, format!("does not retry {what}")),
        count => (false, format!("{} of {what}", retries(count))),
    }
}

fn backs_off(probes: &[Observation]) -> Option<(bool, String)> {
    const AT_ONCE: Span = Span::millis(100);
    let calls = backing_off(probes);
    let mut longest: Vec<Span> =
        calls.iter().filter_map(|call| call.waits.iter().max().copied()).collect();
    longest.sort();
    // The upper middle one: neither a stall of the machine nor one short draw decides.
    let usual = *longest.get(longest.len() / 2)?;
    Some(match usual >= AT_ONCE {
        true => (true, format!("waits up to {}", duration(longest.last()?.as_secs()))),
        false => (false, format!("retries at once: its waits are under {AT_ONCE}")),
    })
}

fn is_bounded(probes: &[Observation], most: usize) -> Option<(bool, String)> {
    let worst = probes.iter().max_by_key(|seen| (seen.attempts, seen.finished))?;
    let hidden = probes.iter().find(|seen| seen.content_changed);
    let more = if worst.finished { "" } else { " or more" };
    let count = format!("{}{more} for one call", worst.attempts);
    Some(match hidden {
        _ if worst.attempts > most => (false, format!("{count}, above the {most} allowed")),
        Some(seen) => (
            false,
            format!(
                "cannot be counted: new requests appear under `{}`; audit a single call",
                seen.probe
            ),
        ),
        None => (true, count),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Call;

    fn jitter(calls: &[[u64; 2]]) -> Jitter {
        let call =
            |waits: &[u64; 2]| Call { waits: waits.map(Span::millis).into(), ..Call::default() };
        Jitter::of(&[Observation::new(Probe::Overloaded, calls.iter().map(call).collect(), true)])
    }

    #[test]
    fn one_stall_is_not_jitter_and_a_quarter_is() {
        assert_eq!(jitter(&[[503, 1002], [505, 1190], [502, 1004], [509, 1003]]), Jitter::No);
        assert_eq!(jitter(&[[403, 902], [485, 790], [442, 984], [391, 853]]), Jitter::Yes);
        assert_eq!(jitter(&[[403, 902]]), Jitter::Unknown);
    }
}
