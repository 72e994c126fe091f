//! Finds the preset that is most like a program, and writes a policy that is more like it still.
//!
//! The candidates are the presets, one loop, and one loop around another. Each loop's choices are
//! settled one at a time by rehearsing them, and the simplest candidate that fits well wins.

use super::backoff::{Curve, Sample, two_digits};
use super::probe::backing_off;
use super::rehearsal::{Likeness, Rehearsal, policy};
use super::{Observation, Probe};
use crate::policy::Preset;
use retrylab_mock::base::Span;
use retrylab_mock::model::ReplyKind;
use std::collections::BTreeSet;

/// What a loop of its own must explain, in the units of a distance, to be preferred to a preset.
const PRICE_OF_A_LOOP: f64 = 10.0;
/// The loops that programs most often have at their core, with their own number of attempts.
const SDKS: [&str; 3] = ["openai-python", "openai-node", "openai-go"];

fn distance(likenesses: &[Likeness]) -> f64 {
    likenesses.iter().map(|likeness| likeness.distance).sum()
}

fn least<T>(candidates: impl IntoIterator<Item = T>, cost: impl Fn(&T) -> f64) -> T {
    let costed = candidates.into_iter().map(|candidate| (cost(&candidate), candidate));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is always a candidate").1
}

fn preset_keys(name: &str) -> String {
    format!("preset = \"{name}\"\n")
}

/// The presets that one call shows all of: nothing in them depends on a client's other calls.
fn stateless_presets() -> impl Iterator<Item = &'static str> {
    Preset::all().iter().map(|preset| preset.name).filter(|name| {
        let policy = policy(&preset_keys(name));
        let gated = policy.gate.is_per_client() || policy.gate.shared_pacer().is_some();
        policy.layers.iter().all(|layer| layer.budget.is_none())
            && !gated
            && !policy.ideal
            && policy.batch.is_none()
    })
}

/// Its name, and whether it matches. Of those that the probes cannot tell apart, an SDK comes first.
pub(super) fn nearest_preset(rehearsal: &Rehearsal<'_>) -> (&'static str, bool) {
    let names = SDKS.into_iter().chain(stateless_presets());
    let tried = names.map(|name| (name, rehearsal.under_each(&policy(&preset_keys(name)))));
    let (name, likenesses) = least(tried, |(_, likenesses)| distance(likenesses));
    let (odd, all) =
        likenesses.iter().fold((0, 0), |(odd, all), it| (odd + it.odd_waits, all + it.waits));
    (name, likenesses.iter().all(|it| it.same_attempts) && odd * 5 <= all)
}

/// Tells the file that holds it from a user's own.
pub(crate) const MARK: &str = "# Fitted by retrylab audit.";

/// A `[[policy]]` table, and the attempts that it makes under each probe.
pub(super) fn policy_like(rehearsal: &Rehearsal<'_>, nearest: &str) -> (String, Vec<usize>) {
    let mut candidates = vec![(preset_keys(nearest), 0.0)];
    for loops in structures(rehearsal.probes) {
        for sdk in SDKS.map(Some).into_iter().chain([None]) {
            let mut design = Design(loops.clone());
            design.0[0].sdk = sdk;
            design.settle(rehearsal);
            let own_loops = design.0.iter().map(|it| if it.sdk.is_some() { 0.2 } else { 1.0 });
            candidates
                .push((design.keys(rehearsal.probes), own_loops.sum::<f64>() * PRICE_OF_A_LOOP));
        }
    }
    let tried = candidates
        .into_iter()
        .map(|(keys, price)| (rehearsal.under_each(&policy(&keys)), keys, price));
    let (likenesses, keys, _) = least(tried, |(likenesses, _, price)| distance(likenesses) + price);
    let unfinished =
        rehearsal.probes.iter().any(|seen| !seen.finished && seen.probe != Probe::LongHint);
    let caveat = if unfinished {
        "# The program was stopped early, and may make more attempts.\n"
    } else {
        ""
    };
    let keys = keys.replace("[wraps]", "[policy.wraps]");
    let attempts = likenesses.iter().map(|likeness| likeness.attempts).collect();
    (format!("{MARK}\n{caveat}[[policy]]\nname = \"audited\"\n{keys}"), attempts)
}

/// One loop, and the split into two, inner first, that best explains the waits.
fn structures(probes: &[Observation]) -> Vec<Vec<Loop>> {
    let attempts = probes.iter().map(|seen| seen.attempts).max().unwrap_or(1);
    let calls = backing_off(probes);
    let waits = || {
        calls.iter().take(50).flat_map(|call| call.waits.iter().map(|it| it.as_secs()).enumerate())
    };
    let new = |attempts, samples: Vec<Sample>| {
        let backoff = Curve::fit(&samples);
        let (retried, hint) = (Probe::ALL.iter().copied().collect(), HINTS[0].to_owned());
        (backoff.surprise(&samples), Loop { sdk: None, attempts, retried, backoff, hint })
    };
    let split = |inner: usize| {
        let (outer_waits, inner_waits): (Vec<Sample>, _) =
            waits().partition(|(at, _)| (at + 1) % inner == 0);
        let inside = new(inner, inner_waits.iter().map(|&(at, wait)| (at % inner, wait)).collect());
        let outside = new(
            attempts.div_ceil(inner),
            outer_waits.iter().map(|&(at, wait)| (at / inner, wait)).collect(),
        );
        (inside.0 + outside.0, vec![inside.1, outside.1])
    };
    let counted = probes.iter().any(|seen| seen.finished && seen.attempts == attempts);
    let sizes = (2..attempts.min(12)).filter(|inner| !counted || attempts % inner == 0);
    let nested = sizes.map(split).min_by(|a, b| a.0.total_cmp(&b.0));
    [vec![new(attempts, waits().collect()).1]].into_iter().chain(nested.map(|it| it.1)).collect()
}

/// What a loop may do with a short hint.
const HINTS: [&str; 7] = [
    r#"use = "ignore""#,
    r#"use = "exact""#,
    r#"use = "minimum""#,
    r#"use = "minimum", jitter = "10%""#,
    r#"use = "minimum", jitter = "25%""#,
    r#"use = "minimum", jitter = "50%""#,
    r#"use = "minimum", jitter = "100%""#,
];

#[derive(Clone)]
struct Loop {
    /// A preset that settles all but `attempts`.
    sdk: Option<&'static str>,
    attempts: usize,
    retried: BTreeSet<Probe>,
    backoff: Curve,
    /// The keys of `retry_after`.
    hint: String,
}

impl Loop {
    fn keys(&self, probes: &[Observation]) -> String {
        let attempts = format!("max_attempts = {}\n", self.attempts);
        if let Some(sdk) = self.sdk {
            return preset_keys(sdk) + &attempts;
        }
        // A reply that no probe gave goes the way of the one that is most like it.
        let retries = |kind: ReplyKind| {
            let like = match kind {
                ReplyKind::Tpm | ReplyKind::Rpd | ReplyKind::Tpd => ReplyKind::Rpm,
                ReplyKind::ServerError | ReplyKind::Timeout | ReplyKind::Connection => {
                    ReplyKind::Overloaded
                }
                ReplyKind::NoAccess => ReplyKind::Invalid,
                kind => kind,
            };
            let under = |kind| probes.iter().find(|seen| seen.reply() == kind);
            let usually = kind.can_clear() && kind != ReplyKind::StreamError;
            under(kind).or(under(like)).map_or(usually, |seen| self.retried.contains(&seen.probe))
        };
        let never: Vec<String> = (ReplyKind::ALL[1..].iter().filter(|&&kind| !retries(kind)))
            .map(|kind| format!("\"{kind}\""))
            .collect();
        let mut keys = attempts + "retry_on = \"any\"\n";
        if !never.is_empty() {
            keys += &format!("never_retry_on = [{}]\n", never.join(", "));
        }
        if retries(ReplyKind::StreamError) {
            keys += "retry_partial_output = true\n";
        }
        keys + &format!("backoff = {}\nretry_after = {{ {} }}\n", self.backoff, self.hint)
    }
}

/// Loops, innermost first.
#[derive(Clone)]
struct Design(Vec<Loop>);

impl Design {
    fn keys(&self, probes: &[Observation]) -> String {
        let outermost_first: Vec<String> = self.0.iter().rev().map(|it| it.keys(probes)).collect();
        outermost_first.join("\n[wraps]\n")
    }

    /// Makes the choices that each probe bears on.
    fn settle(&mut self, rehearsal: &Rehearsal<'_>) {
        let own: Vec<usize> = (0..self.0.len()).filter(|&at| self.0[at].sdk.is_none()).collect();
        for (at, seen) in rehearsal.probes.iter().enumerate() {
            let mut variants = vec![self.clone()];
            for &position in &own {
                let vary = |design: Self| {
                    choices(&design.0[position], seen).into_iter().map(move |choice| {
                        let mut design = design.clone();
                        design.0[position] = choice;
                        design
                    })
                };
                variants = variants.into_iter().flat_map(vary).collect();
            }
            *self = least(variants, |it| {
                rehearsal.under(at, &policy(&it.keys(rehearsal.probes))).distance
            });
        }
    }
}

/// The ways in which a loop might answer a probe.
fn choices(it: &Loop, seen: &Observation) -> Vec<Loop> {
    let with_hint = |hint: String| Loop { hint, ..it.clone() };
    let mut declining = it.clone();
    declining.retried.remove(&seen.probe);
    match seen.probe {
        Probe::Hint => {
            HINTS.iter().map(|&hint| with_hint(hint.into())).chain([declining]).collect()
        }
        Probe::LongHint if it.hint == HINTS[0] => vec![it.clone()],
        Probe::LongHint => {
            // Where the limit lies between the two hints is not seen, unless waits are cut to it.
            let waited =
                seen.calls[0].waits.first().map(|wait| Span::from_secs(two_digits(wait.as_secs())));
            let limits = [(Span::MINUTE, "give-up"), (Span::MINUTE, "ignore")];
            let cut =
                waited.filter(|&wait| Some(wait) > Probe::Hint.hint()).map(|wait| (wait, "clamp"));
            let limited = limits.into_iter().chain(cut).map(|(max, beyond)| {
                with_hint(format!(r#"{}, max = "{max}", beyond = "{beyond}""#, it.hint))
            });
            [it.clone()].into_iter().chain(limited).collect()
        }
        _ => vec![declining, it.clone()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::Call;
    use crate::policy::{Budgets, Decision, Progress};
    use retrylab_mock::base::{Stream, Time};
    use retrylab_mock::model::{HintSource, Reply};

    /// What would be seen of a program that follows `keys`, with a few milliseconds of delay.
    fn observed(keys: &str) -> Vec<Observation> {
        let (policy, mut random) = (policy(keys), Stream::new(7, &[keys]));
        let observe = |&probe: &Probe| {
            let mut reply = Reply::of(probe.reply());
            reply.partial_output = probe == Probe::StreamError;
            reply.hints =
                probe.hint().map_or(reply.hints, |it| reply.hints.with(HintSource::Seconds, it));
            let (mut progress, mut budgets, mut now) =
                (Progress::default(), Budgets::new(&policy), Time::ZERO);
            let mut call = Call { streamed: true, silence: Span::secs(10), ..Call::default() };
            policy.begin(now, &mut progress, &mut budgets);
            while let Decision::Retry { at, .. } =
                policy.on_failure(now, &reply, &mut progress, &mut budgets, &mut random)
            {
                if at - now > Span::MINUTE {
                    return Observation::new(probe, vec![call], false);
                }
                call.waits.push(at - now + random.span_between(Span::ZERO, Span::millis(8)));
                now = at;
            }
            Observation::new(probe, vec![call], true)
        };
        Probe::ALL.iter().map(observe).collect()
    }

    fn written(keys: &str) -> String {
        let probes = observed(keys);
        let rehearsal = Rehearsal::new(&probes);
        let (text, attempts) = policy_like(&rehearsal, nearest_preset(&rehearsal).0);
        for (seen, attempts) in probes.iter().zip(attempts).filter(|(seen, _)| seen.finished) {
            assert_eq!(attempts, seen.attempts, "{} under\n{text}", seen.probe);
        }
        text
    }

    #[test]
    fn real_clients_are_told_apart() {
        for name in SDKS.into_iter().chain([
            "vercel-ai",
            "langchain-js",
            "langchain-python",
            "litellm",
            "tenacity-cookbook",
        ]) {
            assert_eq!(
                nearest_preset(&Rehearsal::new(&observed(&preset_keys(name)))),
                (name, true)
            );
        }
    }

    #[test]
    fn an_sdk_with_more_retries_is_written_as_that() {
        let keys = "preset = \"openai-node\"\nmax_attempts = 6\n";
        assert!(written(keys).ends_with(keys));
    }

    #[test]
    fn a_loop_of_its_own_is_recovered() {
        let backoff = r#"backoff = { base = "700ms", factor = 3, cap = "none", jitter = "none" }"#;
        let text =
            written(&format!("max_attempts = 4\n{backoff}\nretry_after = {{ max = '30s' }}"));
        assert!(
            text.contains(backoff) && text.contains("give-up") && text.contains("quota"),
            "{text}"
        );
    }

    #[test]
    fn a_loop_around_an_sdk_is_recovered() {
        let backoff = r#"backoff = { base = "3s", factor = 1, cap = "none", jitter = "none" }"#;
        let text = written(&format!(
            "wraps = 'openai-python'\nmax_attempts = 4\nretry_on = 429\n{backoff}\nretry_after.use = 'ignore'"
        ));
        assert!(
            text.contains(backoff) && text.contains("[policy.wraps]\npreset = \"openai-python\""),
            "{text}"
        );
    }
}
