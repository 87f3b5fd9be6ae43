//! Finds the runner, and its flags, in the `test` script of a `package.json`.

use serde_json::Value;

use crate::adapters::suites::arguments::{position_of, words};
use crate::domain::suite::Runner;

const MAX_INDIRECTIONS: usize = 4;

/// The runner that the script calls, and a command to which more flags can be added.
pub fn runner_in(scripts: &Value) -> Option<(Runner, Vec<String>)> {
    let mut before = Vec::new();
    let (runner, mut command) = search(scripts, "test", &mut before, MAX_INDIRECTIONS)?;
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
    before: &mut Vec<String>,
    depth: usize,
) -> Option<(Runner, Vec<String>)> {
    let script = |name: &str| scripts.get(name).and_then(Value::as_str);
    before.extend(script(&format!("pre{name}")).map(|step| format!("({step})")));
    for step in script(name)?.split("&&").map(str::trim) {
        // Only a shell can interpret these, and a step may change the runner's folder.
        if step.contains(['$', '`', '|', ';', '>']) || step.starts_with("cd ") {
            return None;
        }
        let command = shlex::split(step)?;
        if let Some((called, flags)) =
            called_script(&command).filter(|(it, _)| script(it).is_some())
        {
            let mut deeper = before.clone();
            if let Some((runner, command)) =
                depth.checked_sub(1).and_then(|depth| search(scripts, called, &mut deeper, depth))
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
        } else if let Some(runner) = runner_of(&command) {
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
