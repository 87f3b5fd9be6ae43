//! Which commands an agent may run while it does a task, in the forms that agents' rules take.
//!
//! A script runs whatever it likes, so these rules guard against accidents. They do not confine
//! an agent.

use regex::Regex;

use crate::domain::settings::{AgentSettings, Permissions};

/// Programs that build, test, format and add dependencies, by ecosystem.
const TOOLCHAINS: [&str; 9] = [
    "cargo, rustc, rustfmt",
    "node, npm, npx, pnpm, yarn, bun, bunx, deno, tsc, vitest, jest, eslint, prettier",
    "python, python3, pip, pip3, uv, poetry, pytest, ruff, mypy",
    ".venv/bin/python, .venv/bin/pip, .venv/bin/pytest",
    "go, gofmt, make, cmake, ctest",
    "java, javac, mvn, ./mvnw, gradle, ./gradlew, dotnet",
    "ruby, bundle, rake, php, composer, mix",
    "swift, dart, flutter",
    "git status, git diff, git log, git show, git ls-files, git grep, git blame",
];

/// Commands that look at, move and remove files.
pub const FILE_COMMANDS: [&str; 21] = [
    "cd", "pwd", "ls", "cat", "head", "tail", "wc", "sort", "grep", "rg", "find", "diff", "echo",
    "which", "sed", "mkdir", "touch", "cp", "mv", "rm", "chmod",
];

/// Commands whose effect leaves the machine or the project. A `*` stands for any ending of its word.
const DENIED: [&str; 12] = [
    "git push, sudo, ssh, scp",
    "gh pr create, gh pr merge, gh release create, gh repo create, gh repo delete, gh workflow run",
    "glab mr create, glab mr merge, glab release create",
    "npm publish, npm unpublish, pnpm publish, yarn publish, yarn npm publish, bun publish",
    "cargo publish, cargo yank, deno publish, uv publish, poetry publish, twine upload, gem push",
    "mvn deploy, dotnet nuget push, docker push, docker compose push, podman push",
    "npm run deploy*, pnpm run deploy*, pnpm deploy*, yarn run deploy*, yarn deploy*, bun run deploy*",
    "npm run release, pnpm run release, pnpm release, yarn run release, yarn release",
    "make deploy*, make publish*, just deploy*, just publish*",
    "kubectl apply, kubectl delete, helm install, helm upgrade, helm uninstall",
    "terraform apply, terraform destroy, tofu apply, tofu destroy, pulumi up, pulumi destroy",
    "gcloud app deploy, gcloud run deploy, sam deploy, fly deploy",
];

/// Denied like those, and also where a project installs them and runs them through `npx`.
const DENIED_WITH_NPX: [&str; 6] = [
    "cdk deploy",
    "firebase deploy",
    "netlify deploy",
    "serverless deploy",
    "vercel deploy",
    "wrangler deploy",
];

/// What precedes a command in a command line, other than the line's start.
const SEPARATOR: &str = r"(;|&&|\|\||\n) *";

/// Each rule is a command's first words.
#[derive(Debug)]
pub struct CommandRules {
    /// `None` allows any command that is not denied.
    pub allowed: Option<Vec<String>>,
    pub denied: Vec<String>,
}

impl CommandRules {
    pub fn new(settings: &AgentSettings, test_commands: &[String]) -> Self {
        let stem = |rule: &str| rule.trim_end_matches('*').to_owned();
        let is_lifted = |rule: &String| {
            let mut allowed = settings.allow.iter().map(|allowed| stem(allowed));
            allowed.any(|allowed| allowed == stem(rule.trim_start_matches("npx ")))
        };
        let with_npx = DENIED_WITH_NPX.iter().flat_map(|it| [it.to_string(), format!("npx {it}")]);
        let built_in = split(&DENIED).chain(with_npx).filter(|rule| !is_lifted(rule));
        let denied = built_in.chain(settings.deny.iter().cloned()).collect();

        let fits_a_rule = |command: &&str| {
            !command.is_empty()
                && !command.contains(|c: char| "()*?,".contains(c) || c.is_control())
        };
        let steps = test_commands.iter().flat_map(|command| command.split(" && ")).map(str::trim);
        let listed = split(&TOOLCHAINS)
            .chain(steps.filter(fits_a_rule).map(str::to_owned))
            .chain(settings.allow.iter().map(|allowed| stem(allowed)));
        let allowed = (settings.permissions == Permissions::Listed).then(|| listed.collect());
        Self { allowed, denied }
    }

    /// The denied commands as globs, in which a final ` *` also matches nothing.
    pub fn denied_globs(&self) -> impl Iterator<Item = String> {
        let glob = |rule: &String| match rule.ends_with('*') {
            true => rule.clone(),
            false => format!("{rule} *"),
        };
        self.denied.iter().map(glob).flat_map(|glob| {
            let elsewhere = glob.strip_prefix("git ").map(|rest| format!("git -C * {rest}"));
            [glob].into_iter().chain(elsewhere)
        })
    }

    /// Matches from the start of a denied command, plain or inside a JSON string. It is written in
    /// the syntax that POSIX's extended expressions and the `regex` crate share.
    pub fn denied_pattern(&self) -> String {
        pattern(&self.denied, |part| format!("({part})*"))
    }

    /// The same in short patterns that repeat no group. Gemini CLI ignores any other, in silence.
    pub fn simple_denied_patterns(&self) -> impl Iterator<Item = String> {
        self.denied.chunks(1).map(|rule| pattern(rule, |part| format!("(|{part})").repeat(4)))
    }

    pub fn denies(&self, command_line: &str) -> bool {
        let pattern = Regex::new(&format!("(?m)(^|{SEPARATOR}){}", self.denied_pattern()));
        pattern.is_ok_and(|pattern| pattern.is_match(command_line))
    }
}

/// `repeated` gives the pattern for a part that may come several times, or not at all.
fn pattern(rules: &[String], repeated: impl Fn(&str) -> String) -> String {
    let one = |rule: &String| {
        let words = rule.replace('.', "[.]").replace('*', r#"[^ "]*"#);
        match words.strip_prefix("git ") {
            Some(rest) => format!("git{} {rest}", repeated(" -[Cc] [^ ]+")),
            None => words,
        }
    };
    let rules: Vec<_> = rules.iter().map(one).collect();
    let variables = repeated(r#"[A-Za-z0-9_]+=[^ "]* "#);
    format!(r#"{variables}({})([ ;&|)"\\]|$)"#, rules.join("|"))
}

fn split(groups: &[&str]) -> impl Iterator<Item = String> {
    groups.iter().flat_map(|group| group.split(", ")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_leaves_the_machine_is_denied_and_what_only_resembles_it_is_not() {
        let rules = CommandRules::new(&AgentSettings::default(), &[]);
        for line in [
            "git push",
            "git -C web push --force origin",
            "npm test && CI=1 npm run deploy:prod",
            "cargo test\ncargo publish; ls",
            "npx wrangler deploy",
        ] {
            assert!(rules.denies(line), "{line}");
        }
        for line in [
            "git stash push",
            "git commit -m 'git push later'",
            "grep -E 'a|git push' README.md",
            "ssh-keygen -f key",
            "docker compose up -d",
            "make release",
        ] {
            assert!(!rules.denies(line), "{line}");
        }
    }

    #[test]
    fn simple_patterns_are_short_and_repeat_no_group() {
        let rules = CommandRules::new(&AgentSettings::default(), &[]);
        let patterns: Vec<_> = rules.simple_denied_patterns().collect();
        let repeats_group = Regex::new(r"\)[*+?{]").unwrap();
        assert!(patterns.iter().all(|it| it.len() < 2000 && !repeats_group.is_match(it)));
        let any = Regex::new(&format!("^({})", patterns.join("|"))).unwrap();
        assert!(any.is_match("A=1 B=2 git -C web push") && !any.is_match("A=1 git stash push"));
    }

    #[test]
    fn the_settings_lift_a_denial_or_add_one() {
        let settings = AgentSettings {
            allow: vec!["make deploy".into(), "cdk deploy".into()],
            deny: vec!["./ship.sh".into()],
            ..AgentSettings::default()
        };
        let rules = CommandRules::new(&settings, &[]);
        let lines = ["make deploy", "npx cdk deploy", "./ship.sh now", "./ship-sh", "git push"];
        assert_eq!(lines.map(|line| rules.denies(line)), [false, false, true, false, true]);
    }

    #[test]
    fn test_commands_are_listed_unless_they_would_widen_a_rule() {
        let settings = AgentSettings { permissions: Permissions::Listed, ..Default::default() };
        let suites = ["cd web && ./check --all", "sh -c 'x) Bash(*'", " "].map(String::from);
        let allowed = CommandRules::new(&settings, &suites).allowed.unwrap();
        assert_eq!(allowed[split(&TOOLCHAINS).count()..], ["cd web", "./check --all"]);
    }
}
