//! Runs in a repository that other people and programs use too.

mod agent_commands;
mod branches;
mod contents;
mod messages;
mod pull_requests;
mod records;
mod reruns;
mod undo;
mod worktrees;

const ONE: &str = "- [ ] 1. Build a\n";
const TWO: &str = "- [ ] 1. Build a\n- [ ] 2. Build b\n";
const COMMITS: [&str; 2] = ["feat: task 1 Build a", "feat: task 2 Build b"];
/// An agent that needs one correction for each task.
const FAILS_ONCE: &str = "if [ $ATTEMPT = 1 ]; then botch_task; else do_task; fi";
/// Gives the project the submodule `lib`, with the file `code.txt`.
pub const ADD_SUBMODULE: &str = "git init -q $OUT/lib; cd $OUT/lib; echo old > code.txt
    git add .; git commit -qm 'Set up'; cd - > /dev/null
    git -c protocol.file.allow=always submodule -q add $OUT/lib lib; git commit -qm 'Set up'";
