//! Sets an orchestrator up, and starts its tree.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::tasks::Archive;
use super::{Orchestrator, socket};
use crate::actors::events::Subscription;
use crate::actors::project::{HostParts, Project};
use crate::actors::tree::Root;
use crate::adapters::agents::Agent;
use crate::adapters::blocking;
use crate::adapters::config::{self, Config};
use crate::adapters::files::TempFolder;
use crate::adapters::layout::Layout;
use crate::adapters::lock::ProjectLock;
use crate::adapters::sandbox::Sandbox;
use crate::adapters::suites::TestRunner;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Mode;
use crate::domain::settings::Settings;

/// The choices that are made before an [`Orchestrator`] starts.
#[must_use]
pub struct Builder {
    root: PathBuf,
    settings: SettingsSource,
    host: HostParts,
    mode: Mode,
    socket: Option<OnFailure>,
    http: Option<OnFailure>,
    http_address: Option<SocketAddr>,
}

enum SettingsSource {
    File(Option<PathBuf>),
    /// As TOML, or why they cannot be written as that.
    Code(Result<String, String>),
}

/// What it means if a server cannot start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnFailure {
    Fail,
    Warn,
}

/// An orchestrator that has just started.
pub(crate) struct Started {
    pub orchestrator: Orchestrator,
    /// Every event from the first on, those of recovery included.
    pub events: Subscription,
    /// What the operator should know about its servers.
    pub warnings: Vec<String>,
}

impl Orchestrator {
    /// Begins to set up an orchestrator for the project in the folder `root`.
    pub fn builder(root: impl Into<PathBuf>) -> Builder {
        Builder {
            root: root.into(),
            settings: SettingsSource::File(None),
            host: HostParts::default(),
            mode: Mode::Host,
            socket: None,
            http: None,
            http_address: None,
        }
    }
}

impl Builder {
    /// Reads this file in place of the project's `specorch.toml`.
    pub fn config_file(self, path: impl Into<PathBuf>) -> Self {
        Self { settings: SettingsSource::File(Some(path.into())), ..self }
    }

    /// Uses these settings in place of any file. They have the keys of `specorch.toml`, and
    /// [`start`](Self::start) checks them as it would that file.
    ///
    /// ```
    /// # use spec_orchestrator::Orchestrator;
    /// let settings = serde_json::json!({"agent": {"kind": "claude"}, "budget": {"max_time": "8h"}});
    /// let builder = Orchestrator::builder("path/to/project").settings(settings);
    /// ```
    pub fn settings(self, settings: impl Serialize) -> Self {
        let text = toml::to_string(&settings).map_err(|cause| cause.to_string());
        Self { settings: SettingsSource::Code(text), ..self }
    }

    /// Uses this agent in place of the configured one.
    pub fn agent(mut self, agent: impl Agent + 'static) -> Self {
        self.host.agent = Some(Arc::new(agent));
        self
    }

    /// Puts an agent of your own around the one that would be used, built-in or not. `wrap` is
    /// called whenever an agent is needed, so keep shared state outside what it returns.
    pub fn wrap_agent<A: Agent + 'static>(
        mut self,
        wrap: impl Fn(Arc<dyn Agent>) -> A + Send + Sync + 'static,
    ) -> Self {
        self.host.agent_wrappers.push(Arc::new(move |inner| Arc::new(wrap(inner))));
        self
    }

    /// Uses this runner in place of the project's suites.
    pub fn test_runner(mut self, runner: impl TestRunner + 'static) -> Self {
        self.host.test_runner = Some(Arc::new(runner));
        self
    }

    /// Puts a runner of your own around the one that would be used, built-in or not. It should
    /// pass all three of [`TestRunner`]'s methods on.
    pub fn wrap_test_runner<R: TestRunner + 'static>(
        mut self,
        wrap: impl Fn(Arc<dyn TestRunner>) -> R + Send + Sync + 'static,
    ) -> Self {
        self.host.test_runner_wrappers.push(Arc::new(move |inner| Arc::new(wrap(inner))));
        self
    }

    /// Runs agents and suites under the guardian in this `specorch` program, which ends all their
    /// processes even when the host is killed. Without one, they get process groups, and what a
    /// killed host leaves behind is ended at the next start.
    pub fn guardian(mut self, specorch: impl Into<PathBuf>) -> Self {
        self.host.guardian = Some(specorch.into());
        self
    }

    /// Listens on the project's control socket, so that `specorch status`, `pause` and the other
    /// commands reach this orchestrator.
    pub fn control_socket(self) -> Self {
        Self { socket: Some(OnFailure::Fail), ..self }
    }

    /// Serves the HTTP API and the dashboard on `address`, in place of `http.listen`. See
    /// [`Orchestrator::http_address`] and [`Orchestrator::http_token`].
    #[cfg(feature = "http")]
    pub fn http(self, address: SocketAddr) -> Self {
        Self { http: Some(OnFailure::Fail), http_address: Some(address), ..self }
    }

    /// Opens the control socket, and HTTP if `http.listen` is set.
    pub(crate) fn servers(self, on_failure: OnFailure) -> Self {
        Self { socket: Some(on_failure), http: Some(on_failure), ..self }
    }

    pub(crate) fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Takes the project's lock, and starts the actors on the current tokio runtime.
    ///
    /// No task is worked on until [`Orchestrator::run`] or [`Orchestrator::resume`] asks for it.
    pub async fn start(self) -> Result<Orchestrator> {
        let Started { orchestrator, warnings, .. } = self.start_subscribed().await?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(orchestrator)
    }

    pub(crate) async fn start_subscribed(self) -> Result<Started> {
        let layout = Layout::open(&self.root)?;
        let lock = ProjectLock::acquire(&layout)?;
        Sandbox::sweep(&layout.main_checkout());
        let Config { mut settings, supervisor, path } = self.config(&layout)?;
        settings.http.listen = self.http_address.or(settings.http.listen);
        let project = Project::new(layout, settings, &path, self.host.clone()).await?;
        let checkouts = project.checkouts().await?;
        project.launcher.sweep().await;
        blocking(|| {
            TempFolder::sweep(&std::env::temp_dir());
            Ok(())
        })
        .await?;
        let (root, events) = Root::start(&project, &checkouts, &supervisor, self.mode).await?;
        let (layout, settings) = (project.layout, Arc::clone(&project.settings));
        let archive = Archive { layout, settings, launcher: project.launcher };
        let orchestrator = Orchestrator::new(root, lock, project.state, archive);
        match self.start_servers(&orchestrator, &project.settings) {
            Ok(warnings) => Ok(Started { orchestrator, events, warnings }),
            Err(error) => orchestrator.shutdown().await.and(Err(error)),
        }
    }

    fn config(&self, layout: &Layout) -> Result<Config> {
        let config = match &self.settings {
            SettingsSource::File(file) => config::load(layout, file.as_deref())?,
            SettingsSource::Code(Ok(text)) => config::from_code(layout, text)?,
            SettingsSource::Code(Err(cause)) => {
                let message = format!("the settings given in code cannot be used: {cause}");
                let hint = "Give a table with the keys of specorch.toml, and leave unset keys out.";
                return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
            }
        };
        let webhooks = &config.settings.webhooks;
        let urls = [&webhooks.callback, &webhooks.learning, &webhooks.research];
        if !cfg!(feature = "http")
            && (urls.iter().any(|url| url.is_some())
                || config.settings.notify.chats().next().is_some())
        {
            let message = "a webhook is set, but this program was built without HTTP";
            let hint = "Turn on the `http` feature of spec-orchestrator, or remove the URLs.";
            return Err(Error::new(ErrorCode::InvalidConfig, message, hint));
        }
        Ok(config)
    }

    #[cfg_attr(not(feature = "http"), expect(unused_variables))]
    fn start_servers(
        &self,
        orchestrator: &Orchestrator,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        if let Some(on_failure) = self.socket {
            let server =
                socket::listen(orchestrator).map(|server| orchestrator.on_close(server.close()));
            warnings.extend(on_failure.warnings_of(server.map(|()| Vec::new()))?);
        }
        #[cfg(feature = "http")]
        if let Some(on_failure) = self.http {
            warnings.extend(on_failure.warnings_of(orchestrator.serve_http(&settings.http))?);
        }
        Ok(warnings)
    }
}

impl OnFailure {
    fn warnings_of(self, started: Result<Vec<String>>) -> Result<Vec<String>> {
        started
            .or_else(|error| if self == Self::Warn { Ok(vec![error.message]) } else { Err(error) })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("root", &self.root).finish_non_exhaustive()
    }
}
