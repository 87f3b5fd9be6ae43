//! What holds of this repository: its layers, its names, and its manual.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Project;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each file below `folder` with this extension, and its text.
fn files(folder: &str, extension: &str) -> Vec<(PathBuf, String)> {
    let paths = ignore::Walk::new(root().join(folder)).map(|entry| entry.unwrap().into_path());
    let found: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|it| it == extension))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect();
    assert!(!found.is_empty(), "{folder} has no {extension} file");
    found
}

/// The first group of each match.
fn captured(pattern: &str, text: &str) -> BTreeSet<String> {
    // Compiling a pattern costs far more than searching a file.
    thread_local!(static COMPILED: RefCell<BTreeMap<String, Regex>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry(pattern.into()).or_insert_with(|| Regex::new(pattern).unwrap());
        regex.captures_iter(text).map(|found| found[1].to_owned()).collect()
    })
}

/// A source file without its tests and comments.
fn product_code(path: &Path, text: &str) -> String {
    let is_test = path
        .strip_prefix(root())
        .unwrap()
        .with_extension("")
        .iter()
        .any(|part| part == "tests" || part == "testing");
    let code = if is_test { "" } else { text.split("#[cfg(test)]\nmod tests {").next().unwrap() };
    code.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

#[test]
fn imports_point_down_the_layers() {
    let layers = ["cli", "control", "actors", "adapters", "supervision", "domain"];
    for (place, layer) in layers.iter().enumerate() {
        let allowed =
            if *layer == "supervision" { &layers[place..=place] } else { &layers[place..] };
        for (path, text) in files(&format!("src/{layer}"), "rs") {
            let code = product_code(&path, &text);
            for used in captured(r#"(?m)^[^"\n]*\bcrate::(\w+|\{)"#, &code) {
                assert!(allowed.contains(&used.as_str()), "{} uses crate::{used}", path.display());
            }
        }
    }
}

#[test]
fn the_domain_has_no_io_clock_or_runtime() {
    for (path, text) in files("src/domain", "rs") {
        let impure = r#"(?m)^[^"\n]*\b(tokio|ractor|std::(?:fs|process|env|thread)|(?:Timestamp|Instant|SystemTime)::now)\b"#;
        let found = captured(impure, &product_code(&path, &text));
        assert!(found.is_empty(), "{} uses {found:?}", path.display());
    }
}

/// The modules of `layer` that each of its modules uses.
fn imports_within(layer: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (path, text) in files(&format!("src/{layer}"), "rs") {
        let inside = path.strip_prefix(root().join("src").join(layer)).unwrap().with_extension("");
        let parts: Vec<_> =
            inside.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod").collect();
        let Some(&module) = parts.first() else { continue };
        let up = "super::".repeat(parts.len());
        let pattern = format!(r"(?:crate::{layer}::|[^:\w]{up})(\w+|\{{[^;]*\}})");
        let named = captured(&pattern, &product_code(&path, &text)).into_iter();
        let used = named.flat_map(|named| captured(r"(?:^|[{,]\s*)([a-z_]+)", &named));
        imports.entry(module.to_owned()).or_default().extend(used.filter(|it| it != module));
    }
    imports
}

#[test]
fn no_modules_of_a_layer_import_each_other_in_a_circle() {
    for layer in ["domain", "adapters", "actors"] {
        let mut imports = imports_within(layer);
        assert!(
            imports.values().flatten().count() > imports.len(),
            "{layer}'s imports were not found"
        );
        // What remains once the modules that use no remaining one are taken away leads to a circle.
        while let Some(leaf) =
            imports.iter().find(|(_, used)| !used.iter().any(|it| imports.contains_key(it)))
        {
            let leaf = leaf.0.clone();
            imports.remove(&leaf);
        }
        assert!(imports.is_empty(), "{layer} has a circle among {imports:#?}");
    }
}

#[test]
fn no_two_types_share_a_name() {
    let mut places: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for (path, text) in files("src", "rs") {
        let definition = r"(?m)^(?:pub(?:\(\w+\))? )?(?:struct|enum|trait|type) (\w+)";
        for name in captured(definition, &product_code(&path, &text)) {
            places.entry(name).or_default().push(path.strip_prefix(root()).unwrap().to_owned());
        }
    }
    // A build has one of the two.
    places.retain(|name, paths| paths.len() > 1 && name != "Webhooks");
    assert!(places.is_empty(), "{places:#?}");
}

#[test]
fn every_dependency_is_used() {
    let manifest: toml::Table =
        fs::read_to_string(root().join("Cargo.toml")).unwrap().parse().unwrap();
    for (table, folders) in
        [("dependencies", &["src"][..]), ("dev-dependencies", &["src", "tests", "benches"])]
    {
        let sources: String =
            folders.iter().flat_map(|folder| files(folder, "rs")).map(|(_, text)| text).collect();
        for name in manifest[table].as_table().unwrap().keys() {
            assert!(
                sources.contains(&format!("{}::", name.replace('-', "_"))),
                "{name} is not used"
            );
        }
    }
}

#[test]
fn the_command_reference_is_the_programs_own_help() {
    let project = Project::empty();
    let help = |command: &[&str]| project.specorch(&[command, &["-h"]].concat()).exits(0).stdout;
    let overview = help(&[]);
    let mut page =
        format!("# Commands\n\nThis page is the program's own help.\n\n```text\n{overview}```\n");
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    for command in listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !["", "help"].contains(it))
    {
        let help = help(&[command]);
        let own_part = help.split("\nGlobal options:").next().unwrap();
        page += &format!("\n## {command}\n\n```text\n{own_part}```\n");
    }
    let path = root().join("docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
}

#[test]
fn the_manual_lists_every_error_code_with_its_exit_code() {
    let page = fs::read_to_string(root().join("docs/errors.md")).unwrap();
    let schema = Project::empty().specorch(&["schema", "error"]).exits(0).json();
    for variant in schema["$defs"]["ErrorCode"]["oneOf"].as_array().unwrap() {
        let code: spec_orchestrator::ErrorCode =
            serde_json::from_value(variant["const"].clone()).unwrap();
        let row = format!("| {} | `{}` |", code.exit_code(), variant["const"].as_str().unwrap());
        assert!(page.contains(&row), "{row} is missing");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let readme = root().join("README.md");
    for (page, text) in
        [files("docs", "md"), vec![(readme.clone(), fs::read_to_string(readme).unwrap())]].concat()
    {
        for link in captured(r"\]\(([^):]+)\)", &text) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target =
                if file.is_empty() { page.clone() } else { page.with_file_name("").join(file) };
            assert!(target.exists(), "{} links to {link}", page.display());
            let slug = |heading: &String| {
                let is_punctuation = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
                heading.to_lowercase().replace(' ', "-").replace(is_punctuation, "")
            };
            let has_anchor = || {
                captured(r"(?m)^#+ (.+)$", &fs::read_to_string(&target).unwrap())
                    .iter()
                    .any(|it| slug(it) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{} links to {link}", page.display());
        }
    }
}
