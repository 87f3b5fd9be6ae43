//! Edits a runner's command line.

use std::path::Path;

use crate::domain::change::file_name;

pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Formats the command as a shell command line.
pub fn shell_line(command: &[String]) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,@+".contains(c);
    let quoted = command.iter().map(|word| match shlex::try_quote(word) {
        // `test/*.js` comes from a script, in which a shell expands it.
        _ if !word.contains("**")
            && word.contains('*')
            && word.chars().all(|c| c == '*' || is_plain(c)) =>
        {
            word.into()
        }
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted,
        _ => word.into(),
    });
    quoted.collect::<Vec<_>>().join(" ")
}

/// The index of `program` in the command, as in `jest` or `node_modules/jest/bin/jest.js`.
pub fn position_of(command: &[String], program: &str) -> Option<usize> {
    command.iter().position(|word| {
        let name = file_name(Path::new(word));
        let stem = [".js", ".mjs"].iter().find_map(|ending| name.strip_suffix(ending));
        stem.unwrap_or(name) == program
    })
}

/// Removes each of `switches`, written alone or as `--name=value`.
pub fn remove_switches(command: &mut Vec<String>, switches: &[&str]) {
    command.retain(|word| !switches.contains(&word.split('=').next().unwrap_or(word)));
}

/// Removes each of `options` with its value, and returns the last value.
pub fn remove_options(command: &mut Vec<String>, options: &[&str]) -> Option<String> {
    let mut value = None;
    let mut words = std::mem::take(command).into_iter().peekable();
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, given)) if options.contains(&name) => value = Some(given.to_owned()),
            None if options.contains(&word.as_str()) => {
                value = words.next_if(|it| !it.starts_with('-'))
            }
            _ => command.push(word),
        }
    }
    value
}

/// Whether any argument is neither a flag nor possibly a flag's value.
pub fn has_operands(arguments: &[String]) -> bool {
    let takes_value = |word: &String| word.starts_with('-') && !word.contains('=');
    let follows_flag = std::iter::once(false).chain(arguments.iter().map(takes_value));
    arguments.iter().zip(follows_flag).any(|(word, follows)| !word.starts_with('-') && !follows)
}

/// Splits a command into the words that start `runner`, and the runner's own arguments.
pub fn split_at_runner(command: &[String], runner: &str) -> (Vec<String>, Vec<String>) {
    let dashes = command.iter().position(|word| word == "--");
    let is_script = position_of(command, runner).is_none() && dashes.is_none();
    let mut start = command.to_vec();
    // npm consumes any flag that comes before `--`.
    if is_script && position_of(command, "npm") == Some(0) {
        start.push("--".into());
        return (start, Vec::new());
    }
    let script = || command.iter().rposition(|word| !word.starts_with('-'));
    let last = position_of(command, runner).or(dashes).or_else(script);
    let arguments = start.split_off(last.map_or(0, |at| at + 1));
    (start, arguments)
}

/// Splits `cargo test A -- B` into `cargo test A` and `B`.
pub fn split_at_dashes(command: &[String]) -> (Vec<String>, Vec<String>) {
    let mut parts = command.splitn(2, |word| word == "--").map(<[String]>::to_vec);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_removed_in_both_spellings() {
        let mut command =
            words(&["x", "--watch=1", "--bail", "-i", "--out", "a", "--out=b", "src"]);
        remove_switches(&mut command, &["--watch"]);
        assert_eq!(remove_options(&mut command, &["--bail", "--out"]).as_deref(), Some("b"));
        assert_eq!(command, ["x", "-i", "src"]);
    }

    #[test]
    fn a_package_manager_s_flags_are_not_the_runner_s() {
        for (command, start, arguments) in [
            ("pnpm -w exec jest -i", "pnpm -w exec jest", "-i"),
            ("npm test -w api", "npm test -w api --", ""),
            ("npm test -- -i", "npm test --", "-i"),
            ("react-scripts test --watchAll", "react-scripts test", "--watchAll"),
        ] {
            let found = split_at_runner(&shlex::split(command).unwrap(), "jest");
            assert_eq!([shell_line(&found.0), shell_line(&found.1)], [start, arguments]);
        }
    }

    #[test]
    fn a_value_is_not_an_operand() {
        assert!(!has_operands(&words(&["--config", "a.ts", "--silent"])));
        assert!(has_operands(&words(&["--config=a.ts", "src"])));
    }

    #[test]
    fn only_words_that_need_it_are_quoted() {
        assert_eq!(shell_line(&words(&["sh", "--a=b", "c d", ""])), "sh --a=b 'c d' ''");
        assert_eq!(shell_line(&words(&["t/*.js", "t/**/*.js"])), "t/*.js 't/**/*.js'");
    }
}
