//! Puts a decision to the person at the terminal.

use std::io::{IsTerminal, Write};

use futures_util::FutureExt;
use rustix::termios::{QueueSelector, tcflush};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use super::console::{CAUTION, Console, STRONG, paint};
use super::diff::coloured;
use crate::control::Request;
use crate::domain::decision::{Answer, Decision};
use crate::domain::error::{Error, ErrorCode};
use crate::domain::options::RunOptions;
use crate::domain::status::Status;
use crate::domain::text::plain;

/// A decision with its diff and its impact analysis.
pub fn describe(decision: &Decision) -> String {
    let Decision { id, task_id, summary, diff, .. } = decision;
    let mut lines =
        vec![paint(CAUTION, format!("Decision {id}, on task {task_id}")), plain(summary)];
    let fact =
        |(label, text): (&str, String)| format!("  {} {}", paint(STRONG, label), plain(&text));
    lines.extend(decision.facts().into_iter().map(fact));
    lines.extend((!diff.is_empty()).then(|| coloured(diff)));
    lines.join("\n")
}

/// The person at the terminal.
pub struct Person {
    console: Console,
    lines: Lines<BufReader<Stdin>>,
}

impl Person {
    pub fn if_present(console: Console) -> Option<Self> {
        let is_present = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        is_present.then(|| Self { console, lines: BufReader::new(tokio::io::stdin()).lines() })
    }

    /// What they ask for, now that a run with `options` has halted with `status`.
    pub async fn respond(&mut self, status: &Status, options: &RunOptions) -> Option<Request> {
        if self.accepts_red_baseline(status.error.as_ref()).await {
            return Some(Request::Run(RunOptions { allow_red_baseline: true, ..options.clone() }));
        }
        self.decide(status.question()?).await
    }

    /// The request that carries their answer; `None` if they defer it or close the input.
    async fn decide(&mut self, decision: &Decision) -> Option<Request> {
        self.console.remark(&format!("\n{}", describe(decision)));
        self.discard_input();
        let answer = loop {
            match self
                .reply("[p]roceed, [m]odify, [r]eject or [d]efer? ")
                .await?
                .to_lowercase()
                .as_str()
            {
                "p" | "proceed" => break Answer::Proceed,
                "m" | "modify" => break Answer::Modify,
                "r" | "reject" => break Answer::Reject,
                "d" | "defer" => return None,
                _ => self.console.remark("Type one of the four letters, and Enter."),
            }
        };
        let mut note = String::new();
        while answer == Answer::Modify && note.is_empty() {
            note = self.reply("What should the agent change? ").await?;
        }
        Some(Request::Decide { id: decision.id.clone(), answer, note: Some(note) })
    }

    /// Whether they want the run to go on past `error`, if that is about tests that fail already.
    pub async fn accepts_red_baseline(&mut self, error: Option<&Error>) -> bool {
        let Some(error) = error.filter(|error| error.code == ErrorCode::RedBaseline) else {
            return false;
        };
        self.console.remark(&format!("\n{}", paint(CAUTION, &error.message)));
        self.discard_input();
        let reply =
            self.reply("Record these failures, and go on blocking only new ones? [y/N] ").await;
        reply.is_some_and(|reply| matches!(reply.to_lowercase().as_str(), "y" | "yes"))
    }

    /// What was typed before a question was shown is no answer to it.
    fn discard_input(&mut self) {
        let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
        while let Some(Ok(Some(_))) = self.lines.next_line().now_or_never() {}
    }

    async fn reply(&mut self, question: &str) -> Option<String> {
        let _ = write!(anstream::stderr(), "{}", paint(STRONG, question));
        Some(self.lines.next_line().await.ok()??.trim().to_owned())
    }
}
