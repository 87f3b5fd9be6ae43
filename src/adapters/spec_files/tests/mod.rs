mod corpus;
mod locate;
mod plans;
mod store;

use std::fs;

use tempfile::TempDir;

use super::SpecStore;
use crate::adapters::layout::{CheckoutDir, Layout};
use crate::adapters::state_dir::StateDir;
use crate::domain::settings::MarkerStyle;

/// A project in a temporary folder.
struct SpecFixture {
    checkout: CheckoutDir,
    _folder: TempDir,
}

impl SpecFixture {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let project = Self { checkout: CheckoutDir::new(folder.path()), _folder: folder };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.checkout.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, path: impl AsRef<std::path::Path>) -> String {
        fs::read_to_string(self.checkout.join(path)).unwrap()
    }

    fn layout(&self) -> Layout {
        Layout::new(self.checkout.path())
    }

    fn store(&self, style: MarkerStyle) -> SpecStore {
        SpecStore::new(self.checkout.clone(), StateDir::new(self.layout()), style)
    }
}
