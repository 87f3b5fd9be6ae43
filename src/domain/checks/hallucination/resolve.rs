//! Resolves an import by each language's rules. In case of doubt, the import counts as resolved.

use std::path::{Path, PathBuf};

use super::built_in::is_built_in;
use crate::domain::checks::edit::EditedFile;
use crate::domain::checks::manifest::Manifest;
use crate::domain::checks::mentions;
use crate::domain::checks::paths::{PathIndex, folder_of, resolve, stem};
use crate::domain::syntax::{Language, is_word_char};

/// Python modules whose package has an unrelated name.
const PYTHON_PACKAGES: [(&str, &str); 9] = [
    ("PIL", "pillow"),
    ("bs4", "beautifulsoup4"),
    ("cv2", "opencv"),
    ("google", "protobuf"),
    ("pkg_resources", "setuptools"),
    ("pydantic", "fastapi"),
    ("skimage", "scikit-image"),
    ("sklearn", "scikit-learn"),
    ("starlette", "fastapi"),
];

pub enum Unresolved {
    File(PathBuf),
    Package(String),
}

pub struct Resolver<'a, 'p> {
    pub paths: &'a PathIndex<'p>,
    pub manifests: &'a [Manifest<'a>],
    pub edit: &'a EditedFile<'a>,
}

impl Resolver<'_, '_> {
    pub fn unresolved(&self, target: &str) -> Option<Unresolved> {
        match self.edit.source.language {
            Language::JavaScript => self.javascript(target),
            Language::Python => self.python(target),
            Language::Rust => self.rust(target),
            Language::Go => self.go(target),
            Language::Shell | Language::Other => None,
        }
    }

    fn javascript(&self, target: &str) -> Option<Unresolved> {
        if target.starts_with("./") || target.starts_with("../") {
            let path = resolve(self.folder(), target.split(['?', '#']).next()?)?;
            // `./cart.js` may refer to `cart.ts`.
            let exists =
                self.paths.may_have(&path) || self.paths.may_have(&path.with_extension(""));
            return (!exists).then_some(Unresolved::File(path));
        }
        let parts = target.split('/').take(if target.starts_with('@') { 2 } else { 1 });
        let name = parts.collect::<Vec<_>>().join("/");
        let first = target.trim_start_matches('@').split('/').next()?;
        let is_alias = !first.starts_with(char::is_alphanumeric) || target.contains([':', '!']);
        let types = format!("@types/{name}");
        let is_declared = |declared: &str| declared == name || declared == types;
        self.package(&name, first, is_declared).filter(|_| !is_alias)
    }

    fn python(&self, target: &str) -> Option<Unresolved> {
        let names = target.trim_start_matches('.');
        let relative = names.replace('.', "/");
        if let Some(ups) = (target.len() - names.len()).checked_sub(1) {
            let path = resolve(self.folder(), &format!("{}{relative}", "../".repeat(ups)))?;
            return (!names.is_empty() && !self.has_module(&path))
                .then_some(Unresolved::File(path));
        }
        let top = names.split('.').next().filter(|top| !top.starts_with('_'))?;
        let package = PYTHON_PACKAGES.iter().find(|(module, _)| *module == top);
        let is_declared = |declared: &str| {
            mentions(declared, top) || package.is_some_and(|(_, name)| mentions(declared, name))
        };
        let base_dirs =
            self.manifests().map(|manifest| folder_of(manifest.path)).chain([Path::new("")]);
        let roots: Vec<PathBuf> =
            base_dirs.flat_map(|dir| [dir.to_owned(), dir.join("src")]).collect();
        let Some(root) = roots.iter().find(|it| self.paths.has(&it.join(top).join("__init__.py")))
        else {
            return self.package(top, top, is_declared);
        };
        let mut dependencies = self.manifests().flat_map(|it| it.direct.iter().chain(&it.indirect));
        // A script can also import the modules in its own folder.
        let mut places = roots.iter().map(PathBuf::as_path).chain(self.folder().ancestors());
        let is_elsewhere = is_built_in(Language::Python, top)
            || dependencies.any(|name| is_declared(name))
            || places.any(|place| self.has_module(&place.join(&relative)));
        (!is_elsewhere).then(|| Unresolved::File(root.join(relative)))
    }

    fn rust(&self, target: &str) -> Option<Unresolved> {
        if let Some(module) = target.strip_prefix("./") {
            let (beside, below) =
                (self.folder().join(module), self.folder().join(stem(self.edit.path)).join(module));
            let exists = self.paths.may_have(&beside) || self.paths.may_have(&below);
            // A test that must not compile comes with the compiler's expected output.
            let must_fail = self.paths.has(&self.edit.path.with_extension("stderr"));
            let is_root = matches!(stem(self.edit.path), "lib" | "main" | "mod")
                || ["tests", "benches", "bin"].iter().any(|name| self.folder().ends_with(name));
            let path = if is_root { beside } else { below }.with_extension("rs");
            return (!exists && !must_fail).then_some(Unresolved::File(path));
        }
        let code = &self.edit.source.code;
        let is_named_locally = code.match_indices(target).any(|(at, name)| {
            let (before, after) = (&code[..at], &code[at + name.len()..]);
            let is_word = !before.ends_with(is_word_char) && !after.starts_with(is_word_char);
            is_word && (!after.starts_with("::") || after.starts_with("::{self"))
        });
        let may_be_local =
            is_named_locally || target.starts_with(char::is_uppercase) || code.contains("::*");
        let is_declared = |declared: &str| declared.replace('-', "_") == target;
        self.package(target, target, is_declared).filter(|_| !may_be_local)
    }

    fn go(&self, target: &str) -> Option<Unresolved> {
        let below = |module: &str| match target.strip_prefix(module)? {
            "" => Some(""),
            rest => rest.strip_prefix('/'),
        };
        let mut required = self.manifests().flat_map(|it| it.direct.iter().chain(&it.indirect));
        if required.any(|module| below(module).is_some()) {
            return None;
        }
        let own = self.manifests().filter_map(|manifest| {
            resolve(folder_of(manifest.path), below(manifest.own_names.first()?)?)
        });
        let folders: Vec<PathBuf> = own.collect();
        let is_standard = !target.split('/').next()?.contains('.');
        match folders.first() {
            _ if folders.iter().any(|folder| self.paths.may_have(folder)) => None,
            // A module may share its name with a folder of the standard library.
            Some(_) if is_built_in(Language::Go, target.split('/').next()?) => None,
            Some(folder) => Some(Unresolved::File(folder.clone())),
            None if is_standard || self.manifests().next().is_none() => None,
            None => Some(Unresolved::Package(target.to_owned())),
        }
    }

    /// Checks a package import. It passes if there is no manifest, or if the name may be an alias
    /// for a file or folder of the project.
    fn package(
        &self,
        name: &str,
        first_part: &str,
        is_declared: impl Fn(&str) -> bool,
    ) -> Option<Unresolved> {
        let is_known = is_built_in(self.edit.source.language, name)
            || self.manifests().next().is_none()
            || self.manifests().flat_map(Manifest::names).any(is_declared)
            || self.paths.has_name(first_part);
        (!is_known).then(|| Unresolved::Package(name.to_owned()))
    }

    /// Whether the module exists. A single-file module such as `six.py` can create submodules at
    /// load time.
    fn has_module(&self, path: &Path) -> bool {
        self.paths.may_have(path)
            || path.ancestors().any(|above| self.paths.has(&above.with_extension("py")))
    }

    fn manifests(&self) -> impl Iterator<Item = &Manifest<'_>> {
        self.manifests.iter().filter(|manifest| manifest.language == self.edit.source.language)
    }

    fn folder(&self) -> &Path {
        folder_of(self.edit.path)
    }
}
