// The task tree, with each task's state and evidence.

/** @import { Commands } from "../commands.js" */
/** @import { Report, Spec, Status, Task, TaskReport, Tone } from "../types.js" */
/** @import { Mark } from "./parts.js" */
import { h, memoized } from "../dom.js";
import { capitalized, counted, duration, joined, spending } from "../format.js";
import { stateOfTask } from "./lanes.js";
import {
  STATE_TONES,
  badge,
  button,
  disclosure,
  facts,
  list,
  mark,
  markOfCurrent,
  nothing,
  panel,
} from "./parts.js";

/** @type {Record<string, [Tone, string]>} */
const EVIDENCE = {
  proven: ["good", "A test was seen to fail before the task, and passes after it."],
  tested: ["good", "The task's tests pass; for a checkpoint, the whole suite."],
  red: ["plain", "The task added tests that are meant to fail, and they do."],
  reviewed: ["plain", "No test covers the task, and a review confirmed it."],
  unverified: ["caution", "No test covers the task, and review is switched off."],
  accepted: ["caution", "A person said so."],
};

/** @typedef {{sign: Mark, label: string, tone?: Tone}} Standing With a tone, the label is shown. */

export const tasks = memoized(tree);

/**
 * @param {Spec | null} spec
 * @param {Report | null} report
 * @param {Status} status
 * @param {Commands} commands
 */
function tree(spec, report, status, commands) {
  if (!spec) return panel("Tasks", "", nothing("The spec is not read yet."));
  const parents = new Map(spec.tasks.map((task) => [task.id, task.parentId]));
  const groups = new Set(parents.values());
  const evidence = new Map(report?.tasks.map((task) => [task.id, task]));
  const completed = new Set(status.completedTasks);
  const aboveCurrent = status.currentTasks.flatMap((id) => ancestors(id, parents));
  const isRunOpen = status.state !== "idle" && status.state !== "completed";

  const rows = spec.tasks.map((task) => {
    const isDone = task.status === "completed" || completed.has(task.id);
    const { sign, label, tone } = standing(task, isDone, aboveCurrent, status);
    const tick = isDone ? evidence.get(task.id) : undefined;
    const depth = ancestors(task.id, parents).length;
    const classes = [
      sign,
      groups.has(task.id) && "group",
      status.currentTasks.includes(task.id) && "current",
    ];
    const line = [
      mark(sign, label),
      h("span", { class: "id" }, task.id),
      h("span", { class: "text" }, task.description),
      tick && tick.attempts > 1 && h("span", { class: "aside" }, `${tick.attempts} tries`),
      tick?.stale && badge("caution", "stale", tick.staleReason ?? ""),
      tick ? evidenceBadge(tick) : tone && badge(tone, label),
    ];
    const isSkipped = isRunOpen && status.skippedTasks.includes(task.id);
    const props = {
      key: task.id,
      class: classes.filter(Boolean).join(" "),
      "aria-level": depth + 1,
    };
    return h(
      "li",
      { ...props, "--depth": depth },
      disclosure(
        line,
        details(task, tick),
        isSkipped && button("Put back in the run", () => commands.steer(task.id, "retry")),
      ),
    );
  });
  const tests = new Set(report?.tasks.flatMap((task) => task.tests)).size;
  return panel(
    "Tasks",
    tests > 0 ? `${counted(tests, "test")} as evidence` : "",
    h("ol", { class: "rows" }, rows),
  );
}

/**
 * @param {string} id
 * @param {Map<string, string | null>} parents
 * @returns {string[]}
 */
function ancestors(id, parents) {
  const parent = parents.get(id);
  return parent ? [parent, ...ancestors(parent, parents)] : [];
}

/**
 * @param {Task} task
 * @param {boolean} isDone
 * @param {string[]} aboveCurrent
 * @param {Status} status
 * @returns {Standing}
 */
function standing({ id, isStruck, isOptional }, isDone, aboveCurrent, status) {
  if (isDone) return { sign: "done", label: "completed" };
  if (status.currentTasks.includes(id)) {
    const state = stateOfTask(status, id);
    return { sign: markOfCurrent(state), label: state, tone: STATE_TONES[state] };
  }
  if (aboveCurrent.includes(id)) return { sign: "partial", label: "in progress" };
  if (status.skippedTasks.includes(id)) return { sign: "left", label: "skipped", tone: "plain" };
  if (status.blockedTasks.includes(id))
    return { sign: markOfCurrent("blocked"), label: "blocked", tone: "bad" };
  if (status.heldTasks.includes(id)) return { sign: "held", label: "held", tone: "caution" };
  if (status.manualTasks.includes(id))
    return { sign: "held", label: "for a person", tone: "caution" };
  if (isStruck) return { sign: "left", label: "struck out", tone: "plain" };
  if (isOptional) return { sign: "open", label: "optional", tone: "plain" };
  return { sign: "open", label: "not started" };
}

/** @param {TaskReport} tick */
function evidenceBadge({ evidence }) {
  const [tone, meaning] = EVIDENCE[evidence] ?? ["plain", ""];
  return badge(tone, evidence, meaning);
}

/**
 * @param {Task} task
 * @param {TaskReport | undefined} tick
 */
function details(task, tick) {
  return facts({
    Kind: task.kind !== "code" && capitalized(task.kind),
    Cites: [...task.requirementRefs, ...task.propertyRefs].join(", "),
    After: task.dependsOn.join(", "),
    ...(tick && {
      Evidence: EVIDENCE[tick.evidence]?.[1],
      Stale: tick.staleReason,
      Tests: list(tick.tests, "code"),
      Files: list(tick.files, "code"),
      Strength:
        tick.strength &&
        `Its tests caught ${tick.strength.caught} of ${tick.strength.tried} deliberate faults.`,
      "Not caught": list(
        tick.strength?.survivors.map((it) => `${it.file}:${it.line}: ${it.change}`) ?? [],
        "code",
      ),
      Notes: list(tick.notes, "prose"),
      Took: joined(
        duration(tick.durationMs),
        counted(tick.attempts, "attempt"),
        spending(tick.usage),
      ),
      Commit: tick.commit && h("code", {}, tick.commit.slice(0, 12)),
    }),
  });
}
