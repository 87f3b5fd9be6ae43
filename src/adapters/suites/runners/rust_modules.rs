//! Finds the file that holds a Rust test, from its crate's root and its module path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::adapters::suites::inventory::folder_of;
use crate::adapters::suites::read_text;

#[derive(Clone)]
struct RustModule {
    file: PathBuf,
    /// The folder that holds its child modules.
    dir: PathBuf,
}

/// A cache of module locations, since many tests share a module.
#[derive(Default)]
pub struct RustModules(HashMap<(PathBuf, String), RustModule>);

impl RustModules {
    pub fn file_of(&mut self, root: &Path, test: &str) -> PathBuf {
        let mut module = RustModule { file: root.into(), dir: folder_of(root).into() };
        for (end, _) in test.match_indices("::") {
            let path = &test[..end];
            let name = path.rsplit("::").next().unwrap_or(path);
            let known = self.0.entry((root.into(), path.into()));
            module = known.or_insert_with(|| module.child(name)).clone();
        }
        module.file
    }
}

impl RustModule {
    fn child(&self, name: &str) -> Self {
        let source = read_text(&self.file);
        let dir = self.dir.join(name.trim_start_matches("r#"));
        if let Some(path) = path_attribute(&source, name) {
            let file = folder_of(&self.file).join(path);
            return Self { dir: folder_of(&file).into(), file };
        }
        let is_inline =
            source.contains(&format!("mod {name} {{")) && !source.contains(&format!("mod {name};"));
        let files = [dir.with_extension("rs"), dir.join("mod.rs")];
        let file = files.into_iter().find(|file| !is_inline && file.is_file());
        Self { file: file.unwrap_or_else(|| self.file.clone()), dir }
    }
}

/// The path in a `#[path = "..."]` on `mod name;`.
fn path_attribute<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let (before, _) = source.split_once(&format!("mod {name};"))?;
    let attributes = before.rsplit([';', '}']).next()?;
    attributes.split_once("#[path")?.1.split('"').nth(1)
}
