//! Where output goes, and how it looks. A closed pipe is never an error here.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use ariadne::{Color, Config, Label, Report, ReportKind, Source};
use serde::Serialize;
use serde_json::json;

use super::ExitStatusCode;
use crate::domain::diagnostic::{Diagnostic, Level};
use crate::domain::error::Error;
use crate::domain::text::plain;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const MAX_DIAGNOSTICS_SHOWN: usize = 100;

/// `text` in `style`, with no escapes of its own. Styles are dropped for a pipe and under `NO_COLOR`.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(&text.to_string()))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy)]
pub struct Console {
    format: Format,
}

impl Console {
    pub fn new(format: Format) -> Self {
        Self { format }
    }

    pub fn format(self) -> Format {
        self.format
    }

    /// The command's result on stdout: `value` as JSON, or else what `text` makes.
    pub fn result(self, value: &impl Serialize, text: impl FnOnce() -> String) {
        match self.format {
            Format::Json => self.out(&serde_json::to_string_pretty(value).unwrap_or_default()),
            Format::Text => self.out(&text()),
        }
    }

    /// Lines on stdout, whatever the format.
    pub fn out(self, text: &str) {
        if !text.is_empty() {
            let _ = writeln!(anstream::stdout(), "{}", text.trim_end_matches('\n'));
        }
    }

    /// Lines on stderr.
    pub fn remark(self, text: &str) {
        let _ = writeln!(anstream::stderr(), "{}", text.trim_end_matches('\n'));
    }

    pub fn warn(self, warning: &str) {
        self.remark(&format!("{} {}", paint(CAUTION, "warning:"), plain(warning)));
    }

    /// Progress goes with the result, unless that is JSON.
    pub fn progress(self, text: &str) {
        match self.format {
            Format::Json => self.remark(text),
            Format::Text => self.out(text),
        }
    }

    /// Shows the error that ends the command, and gives its exit code.
    pub fn fail(self, error: &Error) -> ExitStatusCode {
        match self.format {
            Format::Json => self.result(&json!({"error": error}), String::new),
            Format::Text => self.explain(error),
        }
        error.code.exit_code()
    }

    /// The cause and the next step, on stderr.
    pub fn explain(self, error: &Error) {
        self.diagnostics(&error.diagnostics);
        if error.diagnostics.len() == 1 {
            return;
        }
        let label = if error.code.exit_code() == 3 {
            paint(CAUTION, "waiting:")
        } else {
            paint(BAD, "error:")
        };
        self.remark(&format!(
            "{label} {}\n{} {}",
            plain(&error.message),
            paint(STRONG, "next:"),
            plain(&error.hint)
        ));
    }

    /// Each with its source line, on stderr.
    pub fn diagnostics(self, diagnostics: &[Diagnostic]) {
        let mut errors_first: Vec<&Diagnostic> = diagnostics.iter().collect();
        errors_first.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.severity));
        errors_first
            .iter()
            .take(MAX_DIAGNOSTICS_SHOWN)
            .for_each(|diagnostic| self.remark(&annotated(diagnostic)));
        if let Some(more @ 1..) = diagnostics.len().checked_sub(MAX_DIAGNOSTICS_SHOWN) {
            self.remark(&format!("And {more} more, which --json lists."));
        }
    }
}

fn annotated(diagnostic: &Diagnostic) -> String {
    let (kind, color) = match diagnostic.severity {
        Level::Error => (ReportKind::Error, Color::Red),
        Level::Warning => (ReportKind::Warning, Color::Yellow),
    };
    let (file, line) =
        (plain(&diagnostic.file.display().to_string()), plain(&diagnostic.source_line));
    let (message, hint) = (plain(&diagnostic.message), plain(&diagnostic.hint));
    if line.trim().is_empty() {
        return format!(
            "[{}] {kind}: {file}:{}: {message}\n  {hint}",
            diagnostic.code, diagnostic.line
        );
    }
    // Ariadne's own offset moves the number in the heading, and not the one in the margin.
    let above = diagnostic.line.saturating_sub(1);
    let indent = line.chars().take_while(|c| c.is_whitespace()).count();
    let span = (file.clone(), above + indent..above + line.chars().count());
    let source = Source::from("\n".repeat(above) + &line);
    let mut text = Vec::new();
    let _ = Report::build(kind, span.clone())
        .with_config(Config::new().with_compact(true))
        .with_code(&diagnostic.code)
        .with_message(message)
        .with_label(Label::new(span).with_message(hint).with_color(color))
        .finish()
        .write((file, source), &mut text);
    String::from_utf8_lossy(&text).into_owned()
}
