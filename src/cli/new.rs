//! `new`: has the agent draft a spec.

use super::progress::ProgressView;
use super::session::{Session, read_answer};
use super::signals::Signals;
use super::{ExitStatusCode, check};
use crate::control::Request;
use crate::control::Started;
use crate::control::socket::Client;
use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::run::Mode;
use crate::domain::spec::Spec;
use crate::domain::text::plain;

pub async fn new(session: &Session, name: String, description: String) -> Result<ExitStatusCode> {
    session.refuse_if_started_by_run()?;
    let spec: Spec = match Client::connect(&session.layout).await {
        Some(mut service) => read_answer(service.ask(&Request::New { name, description }).await?)?,
        None => match draft_here(session, &name, &description).await? {
            Ok(spec) => spec,
            Err(signalled) => {
                session.console.fail(&Error::new(
                    ErrorCode::Stopped,
                    "the draft was stopped",
                    "Ask for it again.",
                ));
                return Ok(signalled);
            }
        },
    };
    session.console.result(&spec, || {
        let name = plain(&spec.feature_name);
        let next = format!("Read it in .kiro/specs/{name}, then: specorch run {name}");
        format!("{}\n{}\n{next}", check::describe(&spec), check::counts(&spec))
    });
    Ok(0)
}

/// The spec, or the exit code of the signal that came first.
async fn draft_here(
    session: &Session,
    name: &str,
    description: &str,
) -> Result<Result<Spec, ExitStatusCode>> {
    let mut signals = Signals::catch()?;
    let Started { orchestrator, mut events, .. } =
        session.builder(Mode::OneRequest).start_subscribed().await?;
    let mut view = ProgressView::plain(session.console);
    let showing = async {
        view.show_all(&mut events).await;
        std::future::pending().await
    };
    let drafted = tokio::select! {
        drafted = orchestrator.draft_spec(name, description) => drafted.map(Ok),
        signalled = signals.next() => Ok(Err(signalled)),
        never = showing => never,
    };
    signals.shut_down(&orchestrator).await.and(drafted)
}
