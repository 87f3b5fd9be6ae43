// One task's own page: what its tick rests on, its change, and what the agent did.

/** @import { Commands } from "../commands.js" */
/** @import { Call, FilePatch, State, Status, Task, TaskDetail, Tone } from "../types.js" */
/** @import { Timed } from "./attempts.js" */
import { h, memoized } from "../dom.js";
import { capitalized, counted, duration, joined, moment, spending } from "../format.js";
import { linkTo } from "../route.js";
import { healing, timed } from "./attempts.js";
import { evidenceBadge, evidenceFacts } from "./evidence.js";
import {
  badge,
  button,
  diff,
  disclosure,
  facts,
  mark,
  nothing,
  output,
  panel,
  prose,
  trailing,
} from "./parts.js";
import { standings } from "./tasks.js";

/** @type {Partial<Record<FilePatch["kind"], [Tone, string]>>} */
const FILE_KINDS = {
  changed_test: ["caution", "changed test"],
  new_test: ["good", "new test"],
  record: ["plain", "spec or record"],
};
/** More would bury the attempts, and each can still be opened. */
const MAX_OPEN_FILES = 12;

const change = memoized(files);

/**
 * @param {string} name The spec's.
 * @param {State} state
 * @param {Status} status
 * @param {number | null} now The time, while the run is seen to work.
 * @param {Commands | null} commands
 * @returns {[head: import("../dom.js").View, ...rest: import("../dom.js").Child[]]}
 */
export function taskPage(name, state, status, now, commands) {
  const { route, spec, task: detail, timeline } = state;
  const task = spec?.tasks.find((it) => it.id === route.task);
  const back = h(
    "a",
    { href: linkTo({ spec: name === status.spec ? null : name }) },
    "← Back to the summary",
  );
  const head = h(
    "section",
    { key: "task", id: "task", class: "panel", "aria-label": "Task" },
    back,
    task
      ? about(name, task, state, status, commands)
      : h("p", { class: "faint" }, spec ? "The spec has no such task." : "Reading…"),
  );
  if (!detail) return [head];
  const attempts = timed(detail.attempts, timeline?.waits ?? [], status, now);
  const workedMs = attempts.reduce((sum, it) => sum + it.workedMs, 0);
  return [
    head,
    change(detail),
    attempts.length > 0 &&
      panel(
        "Attempts",
        joined(counted(attempts.length, "attempt"), duration(workedMs)),
        h(
          "ol",
          { class: "rows" },
          attempts.map((it) => attemptView(it, detail)),
        ),
      ),
  ];
}

/**
 * @param {string} name
 * @param {Task} task
 * @param {State} state
 * @param {Status} status
 * @param {Commands | null} commands
 */
function about(name, task, { summary, report, task: detail }, status, commands) {
  const { sign, label, tone } = standings(name, summary, status)(task);
  const tick = sign === "done" ? report?.tasks.find((it) => it.id === task.id) : undefined;
  const target = { spec: name, taskId: task.id };
  const hasRun = name === status.spec && status.runCommand !== null;
  const undo = async () => {
    if (!(await commands?.steer(target, "undo"))) return;
    commands?.remark({
      tone: "good",
      message: `Task ${task.id} is undone.`,
      hint: "A new commit reverts it, and it is open again.",
    });
  };
  return [
    h(
      "header",
      {},
      h("h2", { class: "subject" }, h("span", { class: "id" }, task.id), prose(task.description)),
      tick ? evidenceBadge(tick.evidence) : badge(tone ?? "plain", label),
      h("span", { class: "faint" }, name),
    ),
    detail?.instructions && h("p", { class: "verbatim instructions" }, prose(detail.instructions)),
    facts({
      Kind: task.kind !== "code" && capitalized(task.kind),
      After: task.dependsOn.join(", "),
    }),
    tick ? evidenceFacts(tick) : detail?.held && evidenceFacts(detail.held),
    commands &&
      tick?.commit &&
      button("Undo", undo, { title: "Revert its commit with a new one, and open it again" }),
    commands &&
      sign === "open" &&
      !hasRun &&
      button("Run this task", () => commands.steer(target, "retry"), { isPrimary: true }),
  ];
}

/** @param {TaskDetail} detail */
function files({ diff: found, diffError }) {
  if (!found)
    return panel(
      "Change",
      "",
      nothing(`${capitalized(diffError?.message ?? "")}. ${diffError?.hint}`),
    );
  const own = found.files.filter((file) => file.kind !== "record");
  /**
   * @param {FilePatch} file
   * @param {number} place
   */
  const row = ({ path, kind, added, removed, patch }, place) => {
    const label = FILE_KINDS[kind];
    const line = h(
      "summary",
      { class: "row" },
      h("code", { class: "text" }, path),
      trailing(label && badge(...label), h("span", { class: "aside" }, `+${added} −${removed}`)),
    );
    // The row says what git's heading does, unless there is no more than that.
    const hunks = patch.slice(patch.indexOf("\n@@") + 1);
    const moved = patch.match(/^rename from .*\n/m)?.[0] ?? "";
    const open = kind !== "record" && place < MAX_OPEN_FILES;
    return h(
      "li",
      { key: path },
      h(
        "details",
        { open },
        line,
        h("div", { class: "patch" }, diff(hunks === patch ? patch : moved + hunks)),
      ),
    );
  };
  return panel(
    "Change",
    joined(found.state.replace("_", " "), counted(own.length, "file")),
    found.files.length > 0
      ? h("ol", { class: "rows" }, found.files.map(row))
      : nothing("No file has changed."),
  );
}

/**
 * @param {Timed} timed
 * @param {TaskDetail} detail
 */
function attemptView({ attempt, sign, label, workedMs }, detail) {
  const { started, number, usage, failure, specDiff, calls } = attempt;
  const line = h(
    "div",
    { class: "row" },
    mark(sign, label),
    h("strong", { class: "text" }, `Attempt ${number}: ${label}`),
    trailing(
      h("span", { class: "aside" }, joined(moment(started), duration(workedMs), spending(usage))),
    ),
  );
  const inputs = facts({
    Test: failure?.failedTest,
    Input: failure?.counterexample,
    Seed: failure?.seed,
  });
  return h(
    "li",
    { key: started, class: sign },
    line,
    healing(attempt),
    h(
      "div",
      { class: "calls" },
      calls.map((call) => callView(call, detail)),
      failure &&
        (inputs || failure.stack) &&
        disclosure(
          ["The failure's output"],
          inputs,
          failure.stack && output("Output", failure.stack),
        ),
      specDiff && disclosure(["The correction to the spec"], diff(specDiff)),
    ),
  );
}

/**
 * @param {Call} call
 * @param {TaskDetail} detail
 */
function callView({ role, agent, model, durationMs, usage, transcript: file }, { transcripts }) {
  const steps = transcripts[file];
  const line = [
    h("span", { class: "text" }, `Transcript: ${role}`, h("small", {}, joined(agent, model))),
    trailing(h("span", { class: "aside" }, joined(duration(durationMs), spending(usage)))),
  ];
  const shown = steps?.map(({ kind, text }) =>
    h("li", { class: kind }, kind === "message" ? prose(text) : text),
  );
  return disclosure(
    line,
    shown?.length
      ? h("ol", { class: "transcript" }, shown)
      : h("p", { class: "faint" }, steps ? "It printed nothing." : "It is no longer kept."),
    steps && h("code", { class: "faint" }, file),
  );
}
