// The attempts, latest first, with their time and cost, and each failure with its correction.

/** @import { Attempt } from "../attempts.js" */
/** @import { Details, Status } from "../types.js" */
/** @import { Mark } from "./parts.js" */
import { h } from "../dom.js";
import { clock, counted, duration, joined, spending } from "../format.js";
import { stateOfTask } from "./lanes.js";
import {
  diff,
  disclosure,
  facts,
  list,
  mark,
  markOfCurrent,
  nothing,
  output,
  panel,
} from "./parts.js";

/** @type {Record<Attempt["outcome"], [Mark, string]>} */
const OUTCOMES = {
  open: ["left", "interrupted"],
  done: ["done", "completed"],
  red: ["done", "tests fail as meant"],
  failed: ["failed", "failed"],
  "sent back": ["left", "sent back"],
  skipped: ["left", "skipped"],
};

/**
 * @param {Attempt[]} attempts
 * @param {Status} status
 * @param {number | null} now The time, while the run is seen to work.
 */
export function timeline(attempts, status, now) {
  if (attempts.length === 0) return panel("Attempts", "", nothing("No attempt has been made yet."));
  const lastOfTask = new Map(attempts.map((attempt) => [attempt.task, attempt]));
  const latest = new Set([attempts.at(-1), ...status.currentTasks.map((id) => lastOfTask.get(id))]);
  const timed = attempts.map((attempt) => {
    const { workedMs, workingSince } = attempt;
    const isTimed = latest.has(attempt) && now && workingSince;
    const sinceMs = isTimed ? Math.max(0, now - workingSince) : 0;
    return { attempt, ms: workedMs + sinceMs };
  });
  const longestMs = Math.max(1, ...timed.map(({ ms }) => ms));
  const rows = timed.map(({ attempt, ms }) => {
    const isLast = lastOfTask.get(attempt.task) === attempt;
    const outcome = isLast ? outcomeOfLast(attempt, status) : OUTCOMES[attempt.outcome];
    return row(attempt, outcome, ms, ms / longestMs);
  });
  const hasSpending = attempts.some((attempt) => spending(attempt.usage));
  const failed = attempts.filter((attempt) => attempt.failure).length;
  return panel(
    "Attempts",
    joined(counted(attempts.length, "attempt"), failed > 0 && `${failed} failed`),
    h("ol", { class: `rows scrolls${hasSpending ? " with-spending" : ""}` }, rows.reverse()),
  );
}

/**
 * The status can be ahead of the log.
 * @param {Attempt} attempt
 * @param {Status} status
 * @returns {[Mark, string]}
 */
function outcomeOfLast({ outcome, task }, status) {
  if (outcome !== "open") return OUTCOMES[outcome];
  if (status.completedTasks.includes(task)) return OUTCOMES.done;
  if (!status.currentTasks.includes(task)) return OUTCOMES.open;
  const state = stateOfTask(status, task);
  return [markOfCurrent(state), state];
}

/**
 * @param {Attempt} attempt
 * @param {[Mark, string]} outcome
 * @param {number} ms
 * @param {number} share Of the longest attempt's time.
 */
function row(attempt, [sign, label], ms, share) {
  const { started, task, title, number, failure, cause, correction, specDiff } = attempt;
  const line = [
    mark(sign, label),
    h("span", { class: "id" }, task),
    h(
      "span",
      { class: "text" },
      title,
      number > 1 && h("span", { class: "aside" }, ` try ${number}`),
    ),
    h("span", { class: "bar", "--share": share.toFixed(3) }),
    h("span", { class: "aside figure" }, duration(ms)),
    h("span", { class: "aside figure spending" }, spending(attempt.usage)),
  ];
  return h(
    "li",
    { key: `${started} ${task}`, class: sign },
    disclosure(
      line,
      facts({
        Started: joined(clock(started), label),
        Calls: list(attempt.calls.map(describeCall), "prose"),
        Transcripts: list(
          attempt.calls.flatMap((call) => call.transcript ?? []),
          "code",
        ),
        Test: failure?.failedTest,
        Input: failure?.counterexample,
        Seed: failure?.seed,
      }),
      failure?.stack && output("Output", failure.stack),
      specDiff && diff(specDiff),
    ),
    failure &&
      h(
        "div",
        { class: "healing" },
        facts({
          Failure: failure.message,
          Cause: cause !== failure.message && cause,
          Correction: correction,
        }),
      ),
  );
}

/** @param {Details} call */
function describeCall({ role, durationMs = 0, usage }) {
  return joined(role, duration(durationMs), usage && spending(usage));
}
