//! Opens the user's checkout and our worktrees.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::Mutex;

use crate::adapters::branches::Branches;
use crate::adapters::checkout::Checkout;
use crate::adapters::layout::{CONFIG_FILE, Layout};
use crate::adapters::process::{Launcher, Variables};
use crate::adapters::sandbox::Sandbox;
use crate::adapters::suites::{ProjectSuites, TestRunner};
use crate::adapters::workspace::Workspace;
use crate::adapters::worktree::Worktree;
use crate::adapters::{blocking, prompts};
use crate::domain::agent::Role;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::managed::ProtectedPaths;
use crate::domain::settings::Settings;
use crate::domain::spec::SpecLocation;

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

/// The user's checkout, and the worktree that was last used. Clones share both.
#[derive(Clone)]
pub struct Checkouts {
    pub main: Checkout,
    pub branches: Branches,
    opener: Arc<CheckoutOpener>,
    last_worktree: Arc<Mutex<Option<Checkout>>>,
}

impl Checkouts {
    /// Writes nothing.
    pub async fn open(opener: CheckoutOpener, branches: Branches) -> Result<Self> {
        let main = opener.open(None).await?;
        Ok(Self { main, branches, opener: opener.into(), last_worktree: Arc::default() })
    }

    /// The checkout in which a spec is run.
    pub async fn of(&self, location: &SpecLocation) -> Result<Checkout> {
        let Some(worktree) = self.branches.worktree_of(location)? else {
            return Ok(self.main.clone());
        };
        if !worktree.is_ready() {
            let message = format!("the worktree {} is gone", worktree.top().display());
            let hint = "`specorch run --worktree` makes it again from its branch.";
            return Err(Error::new(ErrorCode::Git, message, hint));
        }
        let mut last = self.last_worktree.lock().await;
        let checkout = match last.take().filter(|it| it.worktree.as_ref() == Some(&worktree)) {
            Some(open) => open,
            None => self.opener.open(Some(worktree)).await?,
        };
        Ok(last.insert(checkout).clone())
    }

    /// As [`Self::of`], but the user's checkout if they have deleted the worktree.
    pub async fn to_read(&self, location: &SpecLocation) -> Result<Checkout> {
        match self.branches.dir_to_read(location)? == self.main.dir {
            true => Ok(self.main.clone()),
            false => self.of(location).await,
        }
    }

    /// Drops what is known of the last worktree, which may be removed or made anew.
    pub async fn close_worktree(&self) {
        self.last_worktree.lock().await.take();
    }
}

impl CheckoutOpener {
    async fn open(&self, worktree: Option<Worktree>) -> Result<Checkout> {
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
        })
    }
}
