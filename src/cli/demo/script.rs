//! The demo's stand-in for an agent: it copies edits that were written beforehand.

use async_trait::async_trait;

use crate::adapters::agents::{Agent, AgentCall};
use crate::adapters::files;
use crate::domain::agent::{AgentFault, AgentOutcome, AgentReply, Role};
use crate::domain::error::Result;
use crate::domain::spec::TaskId;

pub const LIBRARY_HEAD: &str = "//! Counts the words of a text.\n\n";

const MODULES: [&str; 4] = ["split", "normalize", "count", "rank"];
/// The first try at task 2.2 has this line wrong, which its own test then finds.
const RIGHT_ORDER: &str = "b.1.cmp(&a.1)";
const WRONG_ORDER: &str = "a.1.cmp(&b.1)";
const ANALYSIS: &str = r#"{
  "rootCause": "The counts are sorted upward, so the rarest words come first.",
  "cause": "code",
  "correction": "Sort by count from high to low, and by word for equal counts.",
  "edit": null,
  "alternatives": ["Reverse the sorted list, which would also reverse the ties."]
}"#;

pub struct ScriptedAgent;

#[async_trait]
impl Agent for ScriptedAgent {
    fn name(&self) -> &str {
        "scripted edits"
    }

    async fn call(&self, call: AgentCall) -> AgentReply {
        let said = match call.role {
            Role::Analyze => Ok(ANALYSIS),
            _ => edit(&call).map(|()| "Done."),
        };
        match said {
            Ok(message) => AgentOutcome::Finished(message.to_owned()).into(),
            Err(error) => AgentOutcome::Failed(AgentFault::Crashed, error.message).into(),
        }
    }
}

fn edit(call: &AgentCall) -> Result<()> {
    let (path, text) = match call.task_id.as_ref().map(TaskId::as_str) {
        Some("1.1") => ("src/split.rs", include_str!("../../../config/demo/edits/split.rs")),
        Some("1.2") => {
            ("src/normalize.rs", include_str!("../../../config/demo/edits/normalize.rs"))
        }
        Some("2.1") => ("src/count.rs", include_str!("../../../config/demo/edits/count.rs")),
        Some("2.2") => ("src/rank.rs", include_str!("../../../config/demo/edits/rank.rs")),
        Some("4.1") => {
            ("tests/whole_texts.rs", include_str!("../../../config/demo/edits/whole_texts.rs"))
        }
        Some("5.1") => ("README.md", include_str!("../../../config/demo/edits/README.md")),
        _ => return Ok(()),
    };
    call.activity.report(&format!("Writing {path}"));
    let text =
        if call.attempt == 1 { text.replace(RIGHT_ORDER, WRONG_ORDER) } else { text.to_owned() };
    files::replace(&call.root.join(path), text.as_bytes())?;

    let written =
        MODULES.iter().filter(|module| call.root.join(format!("src/{module}.rs")).exists());
    let declarations: String = written.map(|module| format!("pub mod {module};\n")).collect();
    files::replace(
        &call.root.join("src/lib.rs"),
        format!("{LIBRARY_HEAD}{declarations}").as_bytes(),
    )
}
