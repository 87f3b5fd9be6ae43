//! Keeps the score while a task's mutants are run, one after another.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use super::mutants::{Mutant, MutantFault};
use super::targets::{Mutants, words};
use super::{Survivor, TestStrength, Unmeasured};
use crate::domain::suite::{FaultKind, SuiteRun, TestId, TestStatus};

const MAX_SURVIVORS: usize = 20;

/// A passing test that a task added or changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnTest {
    pub id: TestId,
    /// Whether it only compares expressions with themselves. It may crash on a mutant, but it
    /// cannot tell a wrong result.
    pub is_circular: bool,
}

/// How the tests ended on one mutant.
pub enum MutantRun {
    Finished(Vec<SuiteRun>),
    Hung,
}

#[derive(Debug)]
pub struct MutationTrial {
    tests: Vec<OwnTest>,
    aimed: VecDeque<Mutant>,
    guessed: VecDeque<Mutant>,
    new_names: HashSet<String>,
    score: TestStrength,
    surviving_guesses: Vec<Survivor>,
    is_whole_product: bool,
    /// What became of the mutants of functions that the tests' files name.
    named_fates: Vec<MutantFate>,
    /// The shortest time in which the tests have passed.
    usual_duration: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum MutantFate {
    Caught,
    Survived,
    /// It did not build or load, which says nothing about the tests.
    Invalid,
}

impl MutationTrial {
    /// `control` is the run of the tests on the unbroken code, in the place where the mutants go.
    pub fn new(
        mutants: &Mutants,
        tests: &[OwnTest],
        control: &[SuiteRun],
        duration: Duration,
    ) -> Result<Self, Unmeasured> {
        let statuses = statuses(control);
        let passes = |test: &&OwnTest| statuses.get(&test.id) == Some(&&TestStatus::Passed);
        let tests: Vec<_> = tests.iter().filter(passes).cloned().collect();
        if tests.is_empty() {
            return Err(Unmeasured::FailsInCopy);
        }
        Ok(Self {
            tests,
            aimed: mutants.aimed.clone().into(),
            guessed: mutants.guessed.clone().into(),
            new_names: mutants.new_names.clone(),
            score: TestStrength::default(),
            surviving_guesses: Vec::new(),
            is_whole_product: mutants.is_whole_product,
            named_fates: Vec::new(),
            usual_duration: duration,
        })
    }

    /// The mutant to run now. It stays the same until its result is recorded.
    pub fn current(&self) -> Option<&Mutant> {
        self.aimed.front().or(self.guessed.front().filter(|_| self.score.caught == 0))
    }

    /// How long the tests may take before they count as hung.
    pub fn time_limit(&self) -> Duration {
        self.usual_duration * 3 + Duration::from_secs(5)
    }

    pub fn record(&mut self, run: &MutantRun, duration: Duration) {
        let is_aimed = !self.aimed.is_empty();
        let queue = if is_aimed { &mut self.aimed } else { &mut self.guessed };
        let Some(mutant) = queue.pop_front() else { return };
        let fate = self.fate_of(&mutant, run);
        self.named_fates.extend((mutant.is_named && mutant.fallback.is_none()).then_some(fate));
        match fate {
            MutantFate::Caught => {
                self.score.tried += 1;
                self.score.caught += 1;
            }
            MutantFate::Survived if is_aimed => self.add_survivor(mutant.description),
            MutantFate::Survived => self.surviving_guesses.push(mutant.description),
            MutantFate::Invalid => {
                let queue = if is_aimed { &mut self.aimed } else { &mut self.guessed };
                mutant.fallback.into_iter().for_each(|fallback| queue.push_front(*fallback));
                return;
            }
        }
        self.usual_duration = self.usual_duration.min(duration);
    }

    fn add_survivor(&mut self, survivor: Survivor) {
        self.score.tried += 1;
        if self.score.survivors.len() < MAX_SURVIVORS {
            self.score.survivors.push(survivor);
        }
    }

    fn fate_of(&self, mutant: &Mutant, run: &MutantRun) -> MutantFate {
        let runs = match run {
            MutantRun::Finished(runs)
                if runs.iter().all(|it| it.fault(FaultKind::Timeout).is_none()) =>
            {
                runs
            }
            _ if self.tests.iter().all(|test| test.is_circular) => return MutantFate::Survived,
            _ => return MutantFate::Caught,
        };
        let statuses = statuses(runs);
        let mut fate = MutantFate::Survived;
        for test in &self.tests {
            match statuses.get(&test.id) {
                Some(TestStatus::Passed) => {}
                Some(TestStatus::Failed(failure))
                    if !self.lacks_new_code(mutant, &failure.message) =>
                {
                    if !test.is_circular {
                        return MutantFate::Caught;
                    }
                }
                _ => fate = MutantFate::Invalid,
            }
        }
        fate
    }

    /// Whether a test failed on the old code where a compiler would have refused it: for lack of a
    /// name or a parameter.
    fn lacks_new_code(&self, mutant: &Mutant, message: &str) -> bool {
        let message = message.lines().next().unwrap_or_default();
        let words = words(message);
        let opening = message.trim_start_matches("Error: ").to_lowercase();
        let is_wrong_result = opening.starts_with("assert") || opening.starts_with("expect");
        let is_missing =
            ["ImportError", "ModuleNotFoundError", "positional argument", "find module"];
        matches!(mutant.fault, MutantFault::Revert(_))
            && !is_wrong_result
            && (words.iter().any(|word| self.new_names.contains(*word))
                || is_missing.iter().any(|phrase| message.contains(phrase)))
    }

    /// The score so far.
    pub fn finish(mut self) -> Result<TestStrength, Unmeasured> {
        let is_complete = self.current().is_none();
        // Tests that name no code and notice no fault anywhere do not reach the product at all.
        if self.score.tried == 0 && is_complete && self.is_whole_product {
            std::mem::take(&mut self.surviving_guesses)
                .into_iter()
                .for_each(|it| self.add_survivor(it));
        }
        self.score.survivors.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        // Tests that call a function as they load cannot be judged by the others.
        let is_unloadable = self.named_fates.iter().all(|fate| *fate == MutantFate::Invalid);
        match self.score.tried {
            _ if self.score.caught == 0 && !self.named_fates.is_empty() && is_unloadable => {
                Err(Unmeasured::NoMutant)
            }
            0 if is_complete => Err(Unmeasured::NoMutant),
            0 => Err(Unmeasured::OutOfTime),
            _ => Ok(self.score),
        }
    }
}

fn statuses(runs: &[SuiteRun]) -> HashMap<&TestId, &TestStatus> {
    runs.iter().flat_map(|run| &run.tests).map(|test| (&test.id, &test.status)).collect()
}
