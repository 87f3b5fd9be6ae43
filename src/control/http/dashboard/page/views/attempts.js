// The attempts and the waits, latest first, and each failure with its correction.

/** @import { Attempt, Status, Timeline, Wait } from "../types.js" */
/** @import { Mark } from "./parts.js" */
import { h } from "../dom.js";
import { counted, duration, joined, moment, spending } from "../format.js";
import { stateOfTask } from "./lanes.js";
import { facts, mark, markOfCurrent, nothing, panel, prose, taskRow, trailing } from "./parts.js";

/** @typedef {{attempt: Attempt, sign: Mark, label: string, workedMs: number, end: number}} Timed */

/** @type {Record<Attempt["outcome"], [Mark, string]>} */
const OUTCOMES = {
  open: ["left", "unfinished"],
  done: ["done", "completed"],
  held: ["held", "held"],
  red: ["done", "tests fail as meant"],
  failed: ["failed", "failed"],
  sent_back: ["left", "sent back"],
  left: ["left", "left open"],
  interrupted: ["left", "interrupted"],
};

/** @type {Record<Wait["cause"], string>} */
export const WAITS = {
  person: "Waited for you",
  limit: "Waited for the agent's limit or outage",
  restart: "Halted",
};

/**
 * Brings attempts up to date, as the status is ahead of them.
 * @param {Attempt[]} attempts
 * @param {Wait[]} waits
 * @param {Status} status
 * @param {number | null} now The time, while the run is seen to work.
 * @returns {Timed[]}
 */
export function timed(attempts, waits, status, now) {
  const own = attempts.filter((attempt) => attempt.spec === status.spec);
  const latest = new Set(new Map(own.map((attempt) => [attempt.taskId, attempt])).values());
  return attempts.map((attempt) => {
    const { taskId, outcome, workedMs } = attempt;
    const [[sign, label], end] = [OUTCOMES[outcome], Date.parse(attempt.ended)];
    const known = { attempt, sign, label, workedMs, end };
    if (outcome !== "open" || !latest.has(attempt)) return known;
    if (status.completedTasks.includes(taskId))
      return { ...known, sign: "done", label: "completed" };
    if (!status.currentTasks.includes(taskId)) return known;
    const state = stateOfTask(status, taskId);
    const current = { ...known, sign: markOfCurrent(state), label: state };
    if (now === null || state !== "running") return current;
    const lastWait = waits.findLast(
      (wait) => wait.spec === attempt.spec && (wait.taskId ?? taskId) === taskId,
    );
    const since = Math.max(end, Date.parse(lastWait?.ended ?? attempt.ended));
    return { ...current, workedMs: workedMs + Math.max(0, now - since), end: Math.max(end, now) };
  });
}

/**
 * @param {Timeline} timeline
 * @param {Timed[]} all
 */
export function attempts({ waits, runs }, all) {
  if (all.length === 0) return panel("Attempts", "", nothing("No attempt has been made yet."));
  const hasSpecs = new Set(runs.map((run) => run.spec)).size > 1;
  const rows = [
    ...all.map((it) => ({ started: it.attempt.started, view: attemptRow(it, hasSpecs) })),
    ...waits.map((wait) => ({ started: wait.started, view: waitRow(wait) })),
  ];
  rows.sort((a, b) => Date.parse(b.started) - Date.parse(a.started));
  const failed = all.filter((it) => it.attempt.failure).length;
  return panel(
    "Attempts",
    joined(counted(all.length, "attempt"), failed > 0 && `${failed} failed`),
    h(
      "ol",
      { class: "rows scrolls" },
      rows.map((row) => row.view),
    ),
  );
}

/**
 * @param {Timed} timed
 * @param {boolean} hasSpecs
 */
function attemptRow({ attempt, sign, label, workedMs }, hasSpecs) {
  const { spec, taskId, title, number, started, usage } = attempt;
  const about = joined(hasSpecs && spec, number > 1 && `attempt ${number}`, moment(started));
  return h(
    "li",
    { key: `${started} ${spec} ${taskId}`, class: sign },
    taskRow(
      spec,
      taskId,
      mark(sign, label),
      h("span", { class: "id" }, taskId),
      h("span", { class: "text" }, ...prose(title), h("small", {}, about)),
      trailing(h("span", { class: "aside" }, joined(duration(workedMs), spending(usage)))),
    ),
    healing(attempt),
  );
}

/** @param {Attempt} attempt */
export function healing({ failure, cause, correction }) {
  return (
    failure &&
    h(
      "div",
      { class: "healing" },
      facts({
        Failure: failure.message,
        Cause: cause !== failure.message && cause,
        Correction: correction,
      }),
    )
  );
}

/** @param {Wait} wait */
function waitRow({ cause, taskId, started, ended }) {
  const time = ended ? duration(Date.parse(ended) - Date.parse(started)) : "";
  return h(
    "li",
    { key: `wait ${started} ${taskId}`, class: "row faint" },
    mark("open", "a wait"),
    taskId && h("span", { class: "id" }, taskId),
    h(
      "span",
      { class: "text" },
      ended ? WAITS[cause] : "Asked you",
      h("small", {}, moment(started)),
    ),
    trailing(h("span", { class: "aside" }, time)),
  );
}
