//! Finds the runner, and its flags, in the `test` script of a `package.json`.

use serde_json::Value;

use crate::adapters::suites::arguments::{position_of, words};
use crate::domain::suite::Runner;

const MAX_INDIRECTIONS: usize = 4;

/// Programs that start the one named in their arguments, and pass on what follows it.
const LAUNCHERS: [&str; 9] =
    ["bunx", "c8", "cross-env", "dotenv", "env", "node", "npx", "nyc", "tsx"];

/// The steps of a script in which Mocha, Bun or Playwright is taken for its runner. Otherwise the
/// script is run whole, as a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScriptReading {
    /// The usual reading, by which no step is dropped.
    LastStep,
    Never,
    AnyStep,
}

impl ScriptReading {
    fn before_another_step(self) -> Self {
        if self == Self::LastStep { Self::Never } else { self }
    }
}

/// The runner that the script calls, and a command to which more flags can be added.
pub fn runner_in(scripts: &Value, reading: ScriptReading) -> Option<(Runner, Vec<String>)> {
    let mut before = Vec::new();
    let (runner, mut command) = search(scripts, "test", reading, &mut before, MAX_INDIRECTIONS)?;
    if command.first().is_some_and(|word| word == "cross-env" || word == "npx") {
        command.remove(0);
    }
    if command.first().is_some_and(|word| word.contains('=')) {
        command.insert(0, "env".into());
    }
    // The steps before the runner often build what it runs.
    if !before.is_empty() {
        let steps = format!(r#"{} && exec "$@""#, before.join(" && "));
        command.splice(..0, words(&["sh", "-c", &steps, "sh"]));
    }
    Some((runner, command))
}

fn search(
    scripts: &Value,
    name: &str,
    reading: ScriptReading,
    before: &mut Vec<String>,
    depth: usize,
) -> Option<(Runner, Vec<String>)> {
    let script = |name: &str| scripts.get(name).and_then(Value::as_str);
    before.extend(script(&format!("pre{name}")).map(|step| format!("({step})")));
    let mut steps = script(name)?.split("&&").map(str::trim).peekable();
    while let Some(step) = steps.next() {
        let is_last = steps.peek().is_none() && script(&format!("post{name}")).is_none();
        let reading = if is_last { reading } else { reading.before_another_step() };
        // Only a shell can interpret these, and a step may change the runner's folder.
        if step.contains(['$', '`', '|', ';', '>']) || step.starts_with("cd ") {
            return None;
        }
        let command = shlex::split(step)?;
        if let Some((called, flags)) =
            called_script(&command).filter(|(it, _)| script(it).is_some())
        {
            let mut deeper = before.clone();
            if let Some((runner, command)) = depth
                .checked_sub(1)
                .and_then(|depth| search(scripts, called, reading, &mut deeper, depth))
            {
                *before = deeper;
                return Some((
                    runner,
                    command
                        .into_iter()
                        .chain(flags.iter().filter(|it| *it != "--").cloned())
                        .collect(),
                ));
            }
        } else if let Some(runner) = runner_of(&command)
            .or_else(|| launched_runner(&command).filter(|_| reading != ScriptReading::Never))
        {
            return Some((runner, command));
        }
        before.push(step.to_owned());
    }
    None
}

/// The script in `npm run unit -- --silent`, and what follows it.
fn called_script(command: &[String]) -> Option<(&str, &[String])> {
    let (manager, rest) = command.split_first()?;
    let rest = rest.strip_prefix(&["run".to_owned()]).unwrap_or(rest);
    let (name, flags) = rest.split_first()?;
    matches!(manager.as_str(), "npm" | "pnpm" | "yarn").then_some((name, flags))
}

fn runner_of(command: &[String]) -> Option<Runner> {
    let calls = |program| position_of(command, program).is_some();
    let has = |word: &str| command.iter().any(|it| it == word);
    if ["-r", "--recursive", "--workspaces"].iter().any(|flag| has(flag)) && !calls("node") {
        None
    } else if calls("vitest") {
        Some(Runner::Vitest)
    } else if calls("jest") || ((calls("react-scripts") || calls("craco")) && has("test")) {
        Some(Runner::Jest)
    } else {
        ((calls("node") || calls("tsx")) && has("--test")).then_some(Runner::Node)
    }
}

/// Mocha, Bun or Playwright, if the command starts it. Other tools take `mocha` as an argument.
fn launched_runner(command: &[String]) -> Option<Runner> {
    let program = command.iter().position(|word| !word.contains('='))?;
    let is_launcher = LAUNCHERS.iter().any(|it| position_of(command, it) == Some(program));
    let starts = |name| position_of(command, name).filter(|at| *at == program || is_launcher);
    let starts_test =
        |name| starts(name).and_then(|at| command.get(at + 1)).is_some_and(|it| it == "test");
    if ["mocha", "_mocha", "ts-mocha"].iter().any(|name| starts(name).is_some()) {
        Some(Runner::Mocha)
    } else if command.iter().any(|word| word.contains('*')) {
        // Of the three, only Mocha expands a pattern without a shell.
        None
    } else if starts_test("bun") {
        Some(Runner::Bun)
    } else {
        starts_test("playwright").then_some(Runner::Playwright)
    }
}
