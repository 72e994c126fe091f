//! Checks and regressions as JUnit XML, without times, so that it repeats.

use super::checks::{regression, shortfall, subject};
use super::command::Replay;
use super::document::printable;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

/// Opens every file's root element, and marks it as ours to replace.
pub(super) const MARK: &str = r#"<testsuites name="retrylab""#;

/// One suite for each scenario, or for each point of a sweep.
#[derive(Default)]
pub(crate) struct JUnit(Vec<TestSuite>);

impl JUnit {
    pub(super) fn add(&mut self, name: &str, replay: Replay<'_>) {
        let name = printable(name);
        let mut suite = TestSuite::new(&*name);
        let mut add = |title: &str, status| {
            let mut case = TestCase::new(&*printable(title), status);
            case.set_classname(&*name);
            suite.add_test_case(case);
        };
        let failure = |message: &str, policy: &str, seed| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            let (message, command) = (printable(message), replay.command(Some(policy), seed));
            status.set_message(&*message).set_description(format!("{message}\nReplay: {command}"));
            status
        };
        for check in &replay.results.checks {
            let status = match check.passed {
                Some(true) => TestCaseStatus::success(),
                Some(false) => failure(&shortfall(check), &check.policy, check.seed),
                None => TestCaseStatus::skipped(),
            };
            add(
                &format!("{}: {}", subject(&check.policy, check.scope.label()), check.expect),
                status,
            );
        }
        for change in replay.results.baseline.iter().flat_map(|baseline| &baseline.changes) {
            let status = match change.regressed {
                true => failure(&regression(change), &change.policy, None),
                false => TestCaseStatus::success(),
            };
            let subject = subject(&change.policy, change.traffic.clone());
            add(&format!("{subject}: {} against the baseline", change.metric), status);
        }
        // Several CI systems treat a file without a test as an error.
        if suite.tests == 0 {
            suite.add_test_case(TestCase::new("the run completes", TestCaseStatus::success()));
        }
        self.0.push(suite);
    }

    /// The whole file.
    pub(crate) fn finish(self) -> String {
        let mut report = Report::new("retrylab");
        report.add_test_suites(self.0);
        report.to_string().expect("writing to memory does not fail")
    }
}
