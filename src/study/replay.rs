//! The attempts of each policy's worst job. Keeping every job's history would slow every run, so
//! the one run that holds it is simulated again.

use crate::fleet::{Ending, Exchange, Observer};
use crate::results::{Results, Step};
use crate::scenario::Scenario;
use crate::sim;
use crate::traffic::Job;
use rayon::prelude::*;
use retrylab_mock::base::Time;

/// Attempts in all the replays together, so that a report's time does not grow with the traffic.
const BUDGET: f64 = 1.5e6;

struct Follower {
    job: u32,
    steps: Vec<Step>,
}

impl Observer for Follower {
    fn arrived(&mut self, _: Time, _: &Job) {}

    fn exchanged(&mut self, now: Time, exchange: &Exchange<'_>) {
        let Exchange { job, answer, .. } = exchange;
        if job.id == self.job {
            let [sent, ended] = [answer.sent, now].map(|time| (time - job.arrival).as_secs());
            self.steps.push(Step { sent, ended, reply: exchange.reply_name() });
        }
    }

    fn ended(&mut self, _: Time, _: &Job, _: u32, _: Ending) {}
}

/// Fills in [`WorstJob::steps`](crate::results::WorstJob::steps), from the best policy down, as far
/// as a fixed number of attempts goes.
pub(crate) fn trace_worst_jobs(scenario: &Scenario, results: &mut Results) {
    let (mut left, mut chosen) = (BUDGET, Vec::new());
    for (position, policy) in results.ranked() {
        let cost = policy.totals.attempts.max(policy.totals.jobs);
        if cost <= left {
            left -= cost;
            chosen.push(position);
        }
    }
    results.policies.par_iter_mut().enumerate().for_each(|(position, result)| {
        let Some(worst) = result.worst_job.as_mut().filter(|_| chosen.contains(&position)) else {
            return;
        };
        let mut follower = Follower { job: worst.job, steps: Vec::new() };
        sim::simulate(
            scenario,
            &scenario.policies[position],
            worst.seed,
            Some(&mut follower),
            &|_| (),
        )
        .expect("a run that was completed once is completed again");
        worst.steps = follower.steps;
    });
}
