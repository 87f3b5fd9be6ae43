// The task tree, with each task's state and evidence.

/** @import { Report, Spec, Status, Summary, Task, Tone } from "../types.js" */
/** @import { Mark } from "./parts.js" */
import { h, memoized } from "../dom.js";
import { counted, joined } from "../format.js";
import { NEEDS } from "./attention.js";
import { evidenceBadge } from "./evidence.js";
import { stateOfTask } from "./lanes.js";
import {
  STATE_TONES,
  badge,
  mark,
  markOfCurrent,
  nothing,
  panel,
  prose,
  taskRow,
  trailing,
} from "./parts.js";

/** @typedef {{sign: Mark, label: string, tone?: Tone}} Standing With a tone, the label is shown. */

export const tasks = memoized(tree);

/**
 * @param {string} name
 * @param {Spec | null} spec
 * @param {Report | null} report
 * @param {Summary | null} summary
 * @param {Status} status
 */
function tree(name, spec, report, summary, status) {
  if (!spec) return panel("Tasks", name, nothing("The spec is not read yet."));
  const parents = new Map(spec.tasks.map((task) => [task.id, task.parentId]));
  const groups = new Set(parents.values());
  const evidence = new Map(report?.tasks.map((task) => [task.id, task]));
  const current = name === status.spec ? status.currentTasks : [];
  const aboveCurrent = current.flatMap((id) => ancestors(id, parents));
  const standingOf = standings(name, summary, status);

  const rows = spec.tasks.map((task) => {
    const own = standingOf(task);
    /** @type {Standing} */
    const { sign, label, tone } =
      own.sign === "open" && aboveCurrent.includes(task.id)
        ? { sign: "partial", label: "in progress" }
        : own;
    const tick = sign === "done" ? evidence.get(task.id) : undefined;
    const depth = ancestors(task.id, parents).length;
    const classes = [sign, groups.has(task.id) && "group", current.includes(task.id) && "current"];
    return h(
      "li",
      {
        key: task.id,
        class: classes.filter(Boolean).join(" "),
        "aria-level": depth + 1,
        "--depth": depth,
      },
      taskRow(
        name,
        task.id,
        mark(sign, label),
        h("span", { class: "id" }, task.id),
        h("span", { class: "text" }, prose(task.description)),
        trailing(
          tick &&
            tick.attempts > 1 &&
            h("span", { class: "aside" }, counted(tick.attempts, "attempt")),
          Boolean(tick?.failingTests.length) && badge("bad", "failing"),
          tick?.stale && badge("caution", "stale", tick.staleReason ?? ""),
          tick ? evidenceBadge(tick.evidence) : tone && badge(tone, label),
        ),
      ),
    );
  });
  const tests = new Set(report?.tasks.flatMap((task) => task.tests)).size;
  return panel(
    "Tasks",
    joined(name, tests > 0 && `${counted(tests, "test")} as evidence`),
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
 * @param {string} name The spec's.
 * @param {Summary | null} summary
 * @param {Status} status
 * @returns {(task: Task) => Standing}
 */
export function standings(name, summary, status) {
  const isRun = name === status.spec;
  const completed = new Set(isRun ? status.completedTasks : []);
  const needs = new Map(
    summary?.needsYou.filter((it) => it.spec === name).map((it) => [it.taskId, it.kind]),
  );
  return ({ id, status: marker, isStruck, isOptional }) => {
    const kind = needs.get(id);
    if (marker === "completed" || completed.has(id)) return { sign: "done", label: "completed" };
    if (kind) {
      const sign = kind === "blocked" ? "failed" : kind === "skipped" ? "left" : "held";
      return { sign, label: NEEDS[kind][1], tone: NEEDS[kind][0] };
    }
    if (isRun && status.currentTasks.includes(id)) {
      const state = stateOfTask(status, id);
      return { sign: markOfCurrent(state), label: state, tone: STATE_TONES[state] };
    }
    if (isStruck) return { sign: "left", label: "struck out", tone: "plain" };
    return isOptional
      ? { sign: "open", label: "optional", tone: "plain" }
      : { sign: "open", label: "not started" };
  };
}
