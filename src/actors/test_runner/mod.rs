//! TestRunnerActor: suites, the baseline, the test registry and the gates.
