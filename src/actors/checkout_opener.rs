//! Opens a working tree, with its snapshots, sandbox and suites.

use std::path::PathBuf;
use std::sync::Arc;

use crate::adapters::checkout::Checkout;
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::process::{Launcher, Variables};
use crate::adapters::sandbox::Sandbox;
use crate::adapters::suites::{ProjectSuites, TestRunner};
use crate::adapters::workspace::Workspace;
use crate::adapters::worktree::Worktree;
use crate::adapters::{blocking, prompts};
use crate::domain::agent::Role;
use crate::domain::error::Result;
use crate::domain::lane::Lane;
use crate::domain::managed::ProtectedPaths;
use crate::domain::settings::Settings;

/// Puts a host's own code around a test runner.
pub type WrapTestRunner = Arc<dyn Fn(Arc<dyn TestRunner>) -> Arc<dyn TestRunner> + Send + Sync>;

/// What every checkout is opened with.
pub struct CheckoutOpener {
    pub layout: Layout,
    pub settings: Arc<Settings>,
    pub launcher: Launcher,
    pub config_file: PathBuf,
    pub test_runner: Option<Arc<dyn TestRunner>>,
    pub test_runner_wrappers: Vec<WrapTestRunner>,
}

impl CheckoutOpener {
    pub(super) async fn open(&self, worktree: Option<Worktree>) -> Result<Checkout> {
        let Self { layout, settings, config_file, .. } = self;
        let (mut dir, mut launcher, mut variables) =
            (layout.main_checkout(), self.launcher.clone(), Variables::new());
        if let Some(worktree) = worktree.clone() {
            let inherited = launcher.clone();
            dir = worktree.dir();
            Sandbox::sweep(&dir);
            variables = blocking(move || worktree.variables(&inherited)).await?;
            launcher = launcher.with_variables(variables.clone());
        }
        let mut protected = vec![layout.relative(config_file).to_owned(), CONFIG_FILE.into()];
        protected.push(settings.gate.registry.clone());
        protected.extend(Role::ALL.map(prompts::template_file));
        protected.retain(|path| path.is_relative());

        let sandbox = Sandbox::new(&settings.sandbox, &dir, config_file);
        let suites = self.test_runner.clone().unwrap_or_else(|| {
            Arc::new(ProjectSuites::new(settings, dir.clone(), launcher.clone(), sandbox.clone()))
        });
        Ok(Checkout {
            files: Workspace::open(layout.clone(), dir.clone(), launcher, protected.clone())
                .await?,
            suites: self.test_runner_wrappers.iter().fold(suites, |inner, wrap| wrap(inner)),
            protected: ProtectedPaths::new(protected, &settings.gate.protected)?.into(),
            dir,
            sandbox,
            worktree,
            variables,
            lane: Lane::default(),
            is_lane: false,
        })
    }
}
