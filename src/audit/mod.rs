//! Runs somebody's real program against scripted faults, and says how it retries.
//!
//! Each [`Probe`] is one run of the program against a mock that answers every request with one
//! fault. What arrives there is judged by [rules](Rule), and compared with policies that meet the
//! same faults in the simulator.

mod backoff;
mod fit;
mod probe;
mod program;
mod rehearsal;
mod rules;
mod watch;

pub(crate) use fit::MARK as POLICY_MARK;
pub(crate) use probe::{Call, Observation, Probe};
pub(crate) use program::Program;
pub(crate) use rules::{Jitter, Rule, Verdict};
pub(crate) use watch::Trouble;

use rehearsal::Rehearsal;
use retrylab_mock::base::Span;
use serde::Serialize;
use std::sync::atomic::AtomicBool;
use watch::Watch;

/// What to try, and what to accept.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// The faults to show the program.
    pub(crate) probes: Vec<Probe>,
    /// The longest that one run of the program may take.
    pub(crate) timeout: Span,
    /// Whether the probes run at the same time.
    pub(crate) parallel: bool,
    /// The most attempts for one call that [`Rule::Attempts`] accepts.
    pub(crate) max_attempts: usize,
    /// Rules that may be broken.
    pub(crate) waived: Vec<Rule>,
}

/// How a program retries: what `audit.json` holds.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Audit {
    /// The version of this format.
    pub(crate) format: u32,
    /// The version of retrylab.
    pub(crate) version: &'static str,
    /// Whether every rule is kept or waived.
    pub(crate) passed: bool,
    /// The most attempts for one call under any probe.
    pub(crate) attempts: usize,
    /// What each probe saw.
    pub(crate) probes: Vec<Observation>,
    /// Whether the backoff varies at random.
    pub(crate) jitter: Jitter,
    /// Each rule that the probes could test.
    pub(crate) rules: Vec<Verdict>,
    /// The preset that behaves most like it.
    pub(crate) nearest_preset: &'static str,
    /// Whether that preset makes the same attempts under every probe, after much the same waits.
    pub(crate) preset_matches: bool,
    /// A `[[policy]]` table that behaves like it.
    pub(crate) policy: String,
}

/// Audits `program`, telling `progress` of each probe as it begins.
pub(crate) fn audit(
    program: &Program,
    plan: &Plan,
    interrupted: &AtomicBool,
    progress: &(dyn Fn(Probe) + Sync),
) -> Result<Audit, Trouble> {
    let watch = Watch::new(program, plan.timeout, interrupted)?;
    let observe = |probe| {
        progress(probe);
        watch.observe(probe)
    };
    let mut probes: Vec<Observation> = std::thread::scope(|scope| {
        if !plan.parallel {
            return plan.probes.iter().map(|&probe| observe(probe)).collect();
        }
        let runs: Vec<_> = plan.probes.iter().map(|&it| scope.spawn(move || observe(it))).collect();
        runs.into_iter().map(|run| run.join().expect("no probe panics")).collect::<Result<_, _>>()
    })?;
    // A few waits may agree by chance, so a program is not accused on so little.
    for _ in 0..3 {
        let Some(at) = rules::needs_another_look(&probes) else { break };
        let again = observe(probes[at].probe)?;
        probes[at].calls.extend(again.calls);
    }
    let rehearsal = Rehearsal::new(&probes);
    let (nearest_preset, preset_matches) = fit::nearest_preset(&rehearsal);
    let (policy, simulated) = fit::policy_like(&rehearsal, nearest_preset);
    probes.iter_mut().zip(simulated).for_each(|(seen, attempts)| seen.policy_attempts = attempts);
    let rules = rules::judge(&probes, plan);
    Ok(Audit {
        format: 1,
        version: env!("CARGO_PKG_VERSION"),
        passed: rules.iter().all(|verdict| verdict.kept || verdict.waived),
        attempts: probes.iter().map(|seen| seen.attempts).max().unwrap_or(0),
        jitter: Jitter::of(&probes),
        probes,
        rules,
        nearest_preset,
        preset_matches,
        policy,
    })
}
