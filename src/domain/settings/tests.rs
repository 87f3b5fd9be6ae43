use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::keys::ROOT;
use super::shape::{Key, Scalar, Shape};
use super::*;
use crate::domain::agent::Role;
use crate::domain::decision::Severity;
use crate::domain::diagnostic::Diagnostic;
use crate::domain::error::{ErrorCode, Result};
use crate::domain::suite::Runner;

fn read(bytes: impl AsRef<[u8]>) -> Result<Settings> {
    parse::<Value>(Path::new("specorch.toml"), bytes.as_ref()).map(|(settings, _)| settings)
}

fn faults(bytes: impl AsRef<[u8]>) -> Vec<Diagnostic> {
    let Err(error) = read(bytes) else { return Vec::new() };
    assert_eq!(error.code, ErrorCode::InvalidConfig, "{error}");
    error.diagnostics
}

fn lines_and_codes(bytes: impl AsRef<[u8]>) -> Vec<String> {
    faults(bytes).iter().map(|fault| format!("{} {}", fault.line, fault.code)).collect()
}

/// The annotated file with its examples switched on.
fn every_example() -> String {
    let enable = |line: &'static str| match line.strip_prefix('#') {
        Some(example) if example.starts_with(|c| c != ' ') => example,
        _ => line,
    };
    ANNOTATED_DEFAULTS.lines().map(enable).collect::<Vec<_>>().join("\n")
}

/// Every key that takes a value, by its dotted path. The subtables of `[agent]` only repeat its keys.
fn leaves(path: &str, keys: &'static [Key]) -> Vec<(String, &'static Shape)> {
    let below = |key: &'static Key| match key.shape {
        Shape::Table(_) | Shape::Tables(_) if path == "agent." => {
            vec![(format!("{path}{}", key.name), &key.shape)]
        }
        Shape::Table(keys) | Shape::Tables(keys) => leaves(&format!("{path}{}.", key.name), keys),
        Shape::Children(_, keys) => leaves(&format!("{path}{}.parser.", key.name), keys),
        _ => vec![(format!("{path}{}", key.name), &key.shape)],
    };
    keys.iter().flat_map(below).collect()
}

#[test]
fn an_empty_file_and_the_annotated_one_give_the_defaults() {
    for text in ["", "\u{feff}", "# nothing\r\n", ANNOTATED_DEFAULTS] {
        assert_eq!(read(text).unwrap(), Settings::default());
    }
}

#[test]
fn the_annotated_file_names_every_key() {
    let file: Value = toml::from_str(&every_example()).unwrap();
    for (path, _) in leaves("", ROOT) {
        let pointer = format!("/{}", path.replace("suite.", "suite.0.").replace('.', "/"));
        assert!(file.pointer(&pointer).is_some(), "{path} is missing");
    }
}

#[test]
fn every_field_of_the_settings_has_a_key() {
    let keys = leaves("", ROOT);
    let names: BTreeSet<&str> = keys.iter().flat_map(|(path, _)| path.split('.')).collect();
    let shown = format!("{:#?}", read(every_example()).unwrap());
    let fields = shown.lines().filter_map(|line| line.trim().split_once(": "));
    for (field, _) in fields.filter(|(field, _)| field.starts_with(char::is_lowercase)) {
        assert!(names.contains(field) || field == "suites", "{field} cannot be set");
    }
}

#[test]
fn the_examples_are_read_as_written() {
    let settings = read(every_example()).unwrap();
    let suite = SuiteSettings {
        parallel: true,
        runner: Runner::Pytest,
        command: ["python3", "-m", "pytest"].map(String::from).into(),
        dir: "backend".into(),
        prepare: ["uv", "sync"].map(String::from).into(),
        network: true,
        timeout: Some(Duration::from_secs(600)),
    };
    assert_eq!(settings.suites, [suite]);
    let budget = BudgetSettings {
        max_cost_usd: Some(20.0),
        max_tokens: Some(5_000_000),
        max_time: Some(Duration::from_secs(8 * 3600)),
    };
    assert_eq!(settings.budget, budget);
    assert_eq!((settings.sandbox.memory, settings.sandbox.cpus), (Some(4 << 30), Some(2.0)));
    assert_eq!(settings.gate.severity[&StaticCheck::Coupling], CheckSeverity::Off);
    assert_eq!(settings.webhooks.headers["Authorization"], "N8N_AUTHORIZATION");
}

#[test]
fn every_allowed_word_is_read() {
    for (path, shape) in leaves("", ROOT) {
        let Shape::Scalar(Scalar::Word(words)) = shape else { continue };
        for word in words.iter().filter(|word| **word != "simple_one_for_one") {
            let text = match path.strip_prefix("suite.") {
                Some(key) => format!("suite = [{{ command = ['x'], {key} = '{word}' }}]"),
                None => format!("agent.command = ['x']\n{path} = '{word}'"),
            };
            assert_eq!(read(&text).err(), None, "{text}");
        }
    }
}

#[test]
fn values_have_the_forms_that_people_write() {
    for (size, bytes) in [("512MiB", 512 << 20), ("1.5 GB", 1_500_000_000), ("2g", 2 << 30)] {
        assert_eq!(read(format!("sandbox.memory = '{size}'")).unwrap().sandbox.memory, Some(bytes));
    }
    let settings = read(
        "agent = { timeout = '1h 30m', command = ['./my agent.sh', ''] }
         decisions.ask_at = 'critical'
         gate.checks = [['npx', 'tsc'], ['make']]
         gate.strength = 'off'
         http.listen = 'localhost:7878'
         ralph.max_attempts = +0
         [[suite]]
         command = ['make', 'test']",
    )
    .unwrap();
    assert_eq!(settings.agent.timeout, Duration::from_secs(5400));
    assert_eq!(settings.agent.command, ["./my agent.sh", ""]);
    assert_eq!(settings.decisions.ask_at, Severity::Critical);
    assert_eq!(settings.gate.checks, [vec!["npx", "tsc"], vec!["make"]]);
    assert_eq!(settings.http.listen, "127.0.0.1:7878".parse().ok());
    assert_eq!(settings.gate.strength, None);
    assert_eq!(settings.ralph.max_attempts, 0);
    assert_eq!(settings.suites[0].runner, Runner::Command);
}

#[test]
fn a_role_or_a_fallback_inherits_all_but_another_agents_program() {
    let agent = read(
        "[agent]
         kind = 'claude'
         args = ['-x']
         model = 'big'
         timeout = '1m'
         analyze.model = 'small'
         review = { kind = 'codex', timeout = '2m' }
         fallback = [{ model = 'other' }, { kind = 'gemini' }]",
    )
    .unwrap()
    .agent;
    let shown = |AgentSettings { kind, args, model, timeout, .. }| {
        format!("{kind:?} {} {} {timeout:?}", args.join(" "), model.unwrap_or_default())
    };
    for (role, asked, expected) in [
        (Role::WriteTests, None, "Claude -x big 60s"),
        (Role::Analyze, None, "Claude -x small 60s"),
        (Role::Review, None, "Codex   120s"),
        (Role::Analyze, Some(AgentKind::Claude), "Claude -x small 60s"),
        (Role::Analyze, Some(AgentKind::Gemini), "Gemini   60s"),
        (Role::Review, Some(AgentKind::Claude), "Claude -x big 60s"),
    ] {
        assert_eq!(shown(agent.for_role(role, asked)), expected, "{role:?} {asked:?}");
    }
    let fallbacks: Vec<_> = agent.fallbacks().map(shown).collect();
    assert_eq!(fallbacks, ["Claude -x other 60s", "Gemini   60s"]);
}

/// A line, its code, and words from its message or hint.
const BAD_LINES: &[(&str, &str, &str)] = &[
    ("agent.kind = claude", "E0001", "quotes"),
    ("[agent", "E0001", "not valid TOML"),
    ("spec = { markers = 'kiro', markers = 'kiro' }", "E0003", "`markers` is given twice"),
    ("[agents]", "E0004", "Did you mean `agent`?"),
    ("agent.idleTimeout = '1m'", "E0004", "Did you mean `idle_timeout`?"),
    ("gate.severity.drfit = 'off'", "E0004", "Did you mean `drift`?"),
    ("ralph.zzz = 1", "E0004", "The keys here are max_attempts."),
    ("timeout = '1m'", "E0004", "belongs under [agent] or [[suite]]"),
    ("agent = 'claude'", "E0005", "Write [agent]"),
    ("[suite]", "E0005", "[[suite]]"),
    ("ralph.max_attempts = '3'", "E0005", "a whole number from 0 to 100, not '3'"),
    ("agent.args = '-v --fast'", "E0005", r#"["-v", "--fast"]"#),
    ("agent.command = ['sleep', 5]", "E0005", "not 5"),
    ("gate.protected = 'docs/**'", "E0005", r#"["docs/**"]"#),
    ("agent.kind = 'Claude'", "E0006", "Did you mean \"claude\"?"),
    ("decisions.ask_at = 'never'", "E0006", r#""low", "medium", "high", "critical""#),
    ("ralph.max_attempts = -1", "E0007", "from 0 to 100"),
    ("http.rate_limit = 0", "E0007", "from 1 to"),
    ("budget.max_tokens = 99999999999999999999999", "E0007", "1 or more"),
    ("budget.max_cost_usd = nan", "E0007", "above 0"),
    ("sandbox.cpus = inf", "E0007", "above 0"),
    ("agent.timeout = 30", "E0008", "\"30s\""),
    ("agent.timeout = '0s'", "E0008", "above 0"),
    ("agent.timeout = '5M'", "E0008", "at most 30days"),
    ("budget.max_time = 'soon'", "E0008", "a number and a unit"),
    ("webhooks.research_timeout = '6m'", "E0008", "at most 5m"),
    ("sandbox.memory = '4 gigs'", "E0009", "\"4GiB\""),
    ("sandbox.memory = '-4GiB'", "E0009", "at least 1MiB"),
    ("agent.command = \"sh 'my agent.sh'\"", "E0010", r#"["sh", "my agent.sh"]"#),
    ("agent.command = ['npm test']", "E0010", r#"["npm", "test"]"#),
    ("agent.command = 'a && b'", "E0010", r#"["sh", "-c", "a && b"]"#),
    ("agent.deny = ['Bash(git push)']", "E0010", "plain words"),
    ("agent.allow = ['*']", "E0010", "plain words"),
    ("agent.command = ['']", "E0010", "program first"),
    ("agent.args = [\"\\u0000\"]", "E0010", "NUL"),
    ("gate.checks = 'npx tsc'", "E0010", r#"[["npx", "tsc"]]"#),
    ("gate.checks = ['npx', 'tsc']", "E0010", r#"[["npx", "tsc"]]"#),
    ("gate.checks = ['npx tsc', 'make']", "E0010", r#"[["npx", "tsc"], ["make"]]"#),
    ("gate.checks = [[]]", "E0010", "a program"),
    ("gate.protected = ['a/[b']", "E0011", "unclosed"),
    ("gate.protected = ['./docs/**']", "E0011", "leading"),
    ("decisions.security_paths = ['auth/']", "E0011", "/**"),
    ("webhooks.callback = 'localhost:5678/hook'", "E0012", "http://"),
    ("webhooks.research = 'http://localhost:99999'", "E0012", "port"),
    ("gate.registry = '../registry.json'", "E0013", "in the project"),
    ("memory.telemetry = '/tmp/t.json'", "E0013", "relative"),
    ("memory.rationales = '.'", "E0013", "a file"),
    ("http.listen = '7878'", "E0014", "127.0.0.1:7878"),
    ("webhooks.headers.'X Key' = 'KEY'", "E0015", "HTTP header"),
    ("agent.kind = 'acp'", "E0016", "needs `agent.command`"),
    ("agent.review.kind = 'acp'", "E0016", "needs `agent.review.command`"),
    ("agent.fallback = [{ kind = 'command' }]", "E0016", "needs `agent.fallback.command`"),
    ("agent.review.modle = 'a'", "E0004", "Did you mean `model`?"),
    ("[agent.fallback]", "E0005", "[[agent.fallback]]"),
    ("[[suite]]", "E0016", "neither"),
    ("suite = [{ runner = 'command' }]", "E0016", "needs a `command`"),
    ("gate.registry = './.kiro/memory/telemetry.json'", "E0017", "the same file"),
    ("[supervisor.child.parsr]", "E0018", "Did you mean `parser`?"),
    ("supervisor.strategy = 'one_for_none'", "E0019", "\"rest_for_one\""),
    ("supervisor.strategy = 1", "E0019", "\"one_for_all\""),
    ("supervisor.child.log.restart = 'always'", "E0020", "\"transient\""),
    ("supervisor.child.log.shutdown = 0", "E0021", "\"brutal_kill\""),
    ("supervisor.child.log.shutdown = -5", "E0021", "positive"),
    ("supervisor.child.log.shutdown = 1.5", "E0021", "whole"),
    ("supervisor.child.log.shutdown = '5s'", "E0021", "milliseconds"),
    ("supervisor.child = { log = {}, log = {} }", "E0022", "`log` is configured twice"),
    ("supervisor.max_restarts = -1", "E0023", "from 0"),
    ("supervisor.max_seconds = 0", "E0023", "1 or more"),
    ("supervisor.strategy = 'simple_one_for_one'", "E0024", "exactly one template"),
];

#[test]
fn each_error_has_a_code_a_line_and_a_hint() {
    for (line, code, words) in BAD_LINES {
        let found = faults(format!("# é\r\n\r\n{line}\r\n"));
        let [fault] = found.as_slice() else { panic!("{line}: {found:#?}") };
        assert_eq!((fault.code.as_str(), fault.line), (*code, 3), "{fault:#?}");
        assert!(format!("{} {}", fault.message, fault.hint).contains(words), "{fault:#?}");
        assert!(line.starts_with(fault.source_line.trim_end_matches('…')), "{fault:#?}");
    }
}

#[test]
fn all_errors_are_reported_at_once_in_line_order() {
    let text = "[supervisor]
        strategy = 'one_for_some'
        max_seconds = 0
        [supervisor.child.parser]
        restart = 'never'
        [supervisor.child.parser]
        shutdown = 0
        [supervisor.child.ghost]
        [gate]
        review = off
        protected = [
            '[',
            '{',
        ]
        [gate]";
    let expected = "2 E0019, 3 E0023, 5 E0020, 6 E0022, 7 E0021, 8 E0018, 10 E0001, 12 E0011, 13 E0011, 15 E0003";
    assert_eq!(lines_and_codes(text).join(", "), expected);
    assert_eq!(read(text).unwrap_err().message, "specorch.toml has 10 errors");
}

#[test]
fn a_secret_in_the_wrong_place_is_not_echoed() {
    for text in [
        "webhooks.headers.Authorization = 'Bearer hunter2'",
        "webhooks.headers.Authorization = Bearer hunter2",
        "webhooks.headers.'Bad Name' = 'Bearer hunter2'",
        "webhooks.headers = 'Authorization: Bearer hunter2'",
        "webhooks.callback = 'ftp://me:hunter2@localhost'",
    ] {
        let shown = format!("{:?}", read(text).unwrap_err());
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn utf_16_is_read_and_other_encodings_are_refused_by_name() {
    let text = "\u{feff}agent.model = 'modèle'\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        assert_eq!(read(bytes).unwrap().agent.model.as_deref(), Some("modèle"));
    }
    let utf_32: Vec<u8> = text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for (bytes, line, name) in [
        (&little[2..], 1, "UTF-16 without"),
        (&big[2..], 1, "UTF-16 without"),
        (&little[..5], 1, "not valid UTF-16"),
        (&utf_32, 1, "UTF-32"),
        (b"\n# mod\xe8le", 2, "not valid UTF-8"),
    ] {
        assert_eq!(lines_and_codes(bytes), [format!("{line} E0002")]);
        assert!(faults(bytes)[0].message.contains(name), "{name}");
    }
}

#[test]
fn what_is_reported_is_bounded_and_plain() {
    let many: String = (0..500).map(|number| format!("key{number} = 1\n")).collect();
    let error = read(many).unwrap_err();
    assert_eq!(error.diagnostics.len(), 100);
    assert!(error.message.contains("500 errors"), "{error}");

    let long = format!("\"\\u001b[31m{}\" = 1", "x".repeat(100_000));
    let deep = format!("agent = {}", "[".repeat(100_000));
    let dotted = format!("{}b = 1", "a.".repeat(100_000));
    for text in [long, deep, dotted] {
        let found = faults(text);
        let shown = [&found[0].message, &found[0].hint, &found[0].source_line];
        assert!(shown.iter().all(|text| text.len() < 500 && !text.contains('\u{1b}')), "{shown:?}");
    }
}

#[test]
fn the_schema_describes_every_key_and_allows_no_other() {
    let schema = schema();
    for (path, _) in leaves("", ROOT) {
        let steps = path.replace('.', "/properties/").replace("suite/", "suite/items/");
        let described = schema.pointer(&format!("/properties/{steps}/description"));
        assert!(described.is_some(), "{path}");
    }
    let spec = &schema["properties"]["spec"];
    assert_eq!(spec["additionalProperties"], false);
    assert_eq!(spec["properties"]["markers"]["enum"], json!(["standard", "kiro"]));
    assert_eq!(spec["properties"]["markers"]["default"], "standard");
}

fn any_line() -> impl Strategy<Value = String> {
    let valid: Vec<String> = every_example().lines().map(str::to_owned).collect();
    let bad: Vec<String> = BAD_LINES.iter().map(|(line, ..)| (*line).to_owned()).collect();
    let line = prop_oneof![prop::sample::select(valid), prop::sample::select(bad)];
    (line, 0..120_usize).prop_map(|(line, length)| line.chars().take(length).collect())
}

proptest! {
    #![proptest_config(crate::domain::testing::seeded())]

    #[test]
    fn any_text_gives_settings_or_errors_on_lines_that_exist(
        lines in prop::collection::vec(any_line(), 1..60),
    ) {
        for fault in faults(lines.join("\n")) {
            prop_assert!((1..=lines.len()).contains(&fault.line), "{fault:?}");
        }
    }
}
