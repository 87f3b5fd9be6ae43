//! How long the report's file takes to make, and to open in Chromium.

use std::fs::File;
use std::process::Stdio;

use crate::measure::*;

const TASKS: usize = 500;
/// Each task has a diff of 200 lines, and a transcript of 100.
const AGENT: &str = r#"cat >/dev/null; seq -f "Step %g of the work" 100
seq -f "line %g of part $SPECORCH_TASK_ID" 200 > "part$SPECORCH_TASK_ID.txt""#;

pub fn of_500_tasks() {
    let Ok(tools) = std::env::var("SPECORCH_TOOLS") else {
        return println!("  skipped: SPECORCH_TOOLS must name the folder with Chromium");
    };
    let (project, out) = (Scratch::with_tasks(TASKS, AGENT, |_| {}), Scratch::empty());
    time(&mut project.specorch(&["run"]));
    let summary = median((0..5).map(|_| time(&mut project.specorch(&["status"]))));
    let file = File::create(out.path("report.html")).unwrap();
    let making = time(project.specorch(&["report", "--format=html"]).stdout(file));
    let megabytes = out.path("report.html").metadata().unwrap().len() as f64 / 1e6;
    println!(
        "  `status` takes {summary:.0} ms; the file of {megabytes:.1} MB, {:.1} s",
        making / 1e3
    );

    out.write("empty.html", "<!doctype html>");
    let chromium = |page: &str, action: &str| {
        let flags =
            ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"];
        let mut command = out.command(&format!("{tools}/dashboard/bin/chromium"), &flags);
        command.env("HOME", out.path("")).arg(action).arg(out.path(page));
        command
    };
    let drawn =
        chromium("report.html", "--dump-dom").stdout(Stdio::piped()).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&drawn).contains(&format!(">Build part {TASKS}<")));
    let [report, empty] = ["report.html", "empty.html"]
        .map(|page| median((0..5).map(|_| time(&mut chromium(page, "--screenshot")))));
    println!("  to a screenshot: {report:.0} ms, against {empty:.0} for an empty page");
}
