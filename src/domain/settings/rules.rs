//! Validation rules that involve more than one key.

use std::path::{Component, Path};

use toml::de::{DeTable, DeValue};

use super::fault::{ConfigError, ConfigErrorCode};
use super::model::Settings;
use super::reader::TomlNode;

pub fn faults(root: &DeTable, settings: &Settings) -> Vec<ConfigError> {
    let mut faults = agents_without_command(root);
    let suites = root.get("suite").and_then(|suites| suites.get_ref().as_array());
    faults.extend(suites.into_iter().flatten().filter_map(suite_without_command));
    faults.extend(shared_files(root, settings));
    faults.extend(root_without_template(root));
    faults
}

fn find<'t, 'a>(root: &'t DeTable<'a>, table: &str, key: &str) -> Option<&'t TomlNode<'a>> {
    root.get(table)?.get_ref().get(key)
}

/// Whether a command is set. One of the wrong type counts as set, and gets its own error.
fn is_given(command: Option<&TomlNode>) -> bool {
    command.is_some_and(|command| command.get_ref().as_array().is_none_or(|argv| !argv.is_empty()))
}

fn agents_without_command(root: &DeTable) -> Vec<ConfigError> {
    let Some(main) = root.get("agent").map(TomlNode::get_ref) else { return Vec::new() };
    let mut tables = vec![("agent".to_owned(), main)];
    for (name, node) in main.as_table().into_iter().flatten() {
        let items = node.get_ref().as_array().map_or(std::slice::from_ref(node), |items| items);
        tables.extend(items.iter().map(|item| (format!("agent.{name}"), item.get_ref())));
    }
    let main_kind = main.get("kind").and_then(|kind| kind.get_ref().as_str());
    let fault = |(path, table): (String, &DeValue)| {
        let node = table.get("kind")?;
        let kind = node.get_ref().as_str().filter(|kind| ["acp", "command"].contains(kind))?;
        let inherited = main.get("command").filter(|_| main_kind == Some(kind));
        (!is_given(table.get("command").or(inherited))).then(|| {
            let message = format!("an agent of kind \"{kind}\" needs `{path}.command`");
            let hint = "Add the program and its arguments, as in command = [\"sh\", \"agent.sh\"].";
            ConfigError::new(ConfigErrorCode::MissingKey, node.span().start, message, hint)
        })
    };
    tables.into_iter().filter_map(fault).collect()
}

fn suite_without_command(suite: &TomlNode) -> Option<ConfigError> {
    let table = suite.get_ref().as_table()?;
    let (node, message) = match table.get("runner") {
        _ if is_given(table.get("command")) => return None,
        None => (suite, "this suite has neither a `runner` nor a `command`"),
        Some(runner) if runner.get_ref().as_str() == Some("command") => {
            (runner, "a suite whose runner is \"command\" needs a `command`")
        }
        Some(_) => return None,
    };
    let hint = "Add command = [\"make\", \"test\"], or name a runner, as in runner = \"pytest\".";
    Some(ConfigError::new(ConfigErrorCode::MissingKey, node.span().start, message, hint))
}

/// Two records in one file would overwrite each other.
fn shared_files(root: &DeTable, settings: &Settings) -> Vec<ConfigError> {
    let files = [
        ("gate", "registry", &settings.gate.registry),
        ("memory", "devlog", &settings.memory.devlog),
        ("memory", "insight_graph", &settings.memory.insight_graph),
        ("memory", "rationales", &settings.memory.rationales),
        ("memory", "telemetry", &settings.memory.telemetry),
    ];
    let mut faults = Vec::new();
    for (index, (table, key, path)) in files.iter().enumerate() {
        let mut earlier = files.iter().take(index);
        if let Some((other_table, other_key, _)) = earlier.find(|other| is_same(other.2, path))
            && let Some(node) = find(root, table, key).or(find(root, other_table, other_key))
        {
            let message =
                format!("`{table}.{key}` and `{other_table}.{other_key}` are the same file");
            let hint = "Give each a file of its own.";
            faults.push(ConfigError::new(
                ConfigErrorCode::SharedFile,
                node.span().start,
                message,
                hint,
            ));
        }
    }
    faults
}

fn is_same(a: &Path, b: &Path) -> bool {
    let is_named = |part: &Component| *part != Component::CurDir;
    a.components().filter(is_named).eq(b.components().filter(is_named))
}

fn root_without_template(root: &DeTable) -> Option<ConfigError> {
    let node = find(root, "supervisor", "strategy")?;
    (node.get_ref().as_str()? == "simple_one_for_one").then(|| {
        let message = "simple_one_for_one takes exactly one template, \
                       but the root supervisor has fixed children and no template";
        let hint = "Use \"one_for_one\", \"one_for_all\" or \"rest_for_one\".";
        ConfigError::new(ConfigErrorCode::Template, node.span().start, message, hint)
    })
}
