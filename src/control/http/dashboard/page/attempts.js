// Folds the execution log into attempts, each with its time, cost, failure and correction.

/** @import { Details, Failure, LogEntry, Usage } from "./types.js" */

/**
 * @typedef {object} Attempt
 * @property {string} started
 * @property {string} task
 * @property {string} title
 * @property {number} number
 * @property {"open" | "done" | "red" | "failed" | "sent back" | "skipped"} outcome
 * @property {number} workedMs Without the time in which the run was halted.
 * @property {number | null} workingSince When `workedMs` was counted, unless the work has ended.
 * @property {Usage} usage
 * @property {Details[]} calls
 * @property {string} [half]
 * @property {Failure} [failure]
 * @property {string} [cause]
 * @property {string} [correction]
 * @property {string} [specDiff]
 */

const ENDS_WORK = new Set([
  "task_completed",
  "task_blocked",
  "task_skipped",
  "decision_needed",
  "execution_completed",
]);

/**
 * @param {LogEntry[]} log
 * @param {string | null} spec
 * @returns {Attempt[]} Oldest first.
 */
export function attemptsIn(log, spec) {
  /** @type {Attempt[]} */
  const attempts = [];
  /** @type {Map<number, Attempt>} The latest attempt in each lane. */
  const latest = new Map();
  for (const entry of entriesOf(log, spec)) {
    for (const attempt of latest.values()) {
      if ((entry.taskId ?? attempt.task) !== attempt.task) continue;
      countTime(attempt, entry);
      absorb(attempt, entry);
    }
    if (entry.eventType !== "task_started") continue;
    const attempt = opened(entry);
    // A task may change its lane from one attempt to the next.
    for (const [lane, { task }] of latest) if (task === attempt.task) latest.delete(lane);
    latest.set(entry.context?.lane ?? 0, attempt);
    attempts.push(attempt);
  }
  return attempts;
}

/**
 * Only a run's start names its spec. With no start in sight, the log is all of the current run.
 * @param {LogEntry[]} log
 * @param {string | null} spec
 */
function entriesOf(log, spec) {
  let isWanted = !log.some((entry) => entry.eventType === "execution_started");
  return log.filter((entry) => {
    if (entry.eventType === "execution_started") isWanted = entry.context?.spec === spec;
    return isWanted;
  });
}

/**
 * @param {LogEntry} entry
 * @returns {Attempt}
 */
function opened({ timestamp, taskId, message, context }) {
  return {
    started: timestamp,
    task: taskId ?? "",
    title: message,
    number: context?.attempt ?? 1,
    half: context?.half,
    outcome: "open",
    workedMs: 0,
    workingSince: Date.parse(timestamp),
    usage: { inputTokens: 0, outputTokens: 0, costUsd: null },
    calls: [],
  };
}

/**
 * @param {Attempt} attempt
 * @param {LogEntry} entry
 */
function countTime(attempt, { eventType, taskId, timestamp }) {
  const time = Date.parse(timestamp);
  if (eventType === "execution_started") {
    attempt.workingSince = attempt.outcome === "open" ? time : null;
  } else if (attempt.workingSince !== null && (taskId || ENDS_WORK.has(eventType))) {
    attempt.workedMs += Math.max(0, time - attempt.workingSince);
    attempt.workingSince = ENDS_WORK.has(eventType) ? null : time;
  }
}

/**
 * @param {Attempt} attempt
 * @param {LogEntry} entry
 */
function absorb(attempt, { eventType, message, context }) {
  const details = context ?? {};
  /** @param {Attempt["outcome"]} outcome */
  const settle = (outcome) => {
    if (attempt.outcome === "open") attempt.outcome = outcome;
  };
  switch (eventType) {
    case "agent_called":
      attempt.calls.push(details);
      if (details.usage) attempt.usage = sum(attempt.usage, details.usage);
      break;
    case "task_failed":
      attempt.failure = details.failure;
      settle("failed");
      break;
    case "spec_updated":
      attempt.specDiff ??= details.diff;
      break;
    case "ralph_loop_completed":
      attempt.cause = details.rootCause;
      attempt.correction = message;
      break;
    case "decision_made":
      if (details.answer === "modify" || details.answer === "reject") settle("sent back");
      break;
    case "task_started":
      if (attempt.half === "red" && details.half === "green") settle("red");
      break;
    case "task_skipped":
      settle("skipped");
      break;
    case "task_completed":
      settle("done");
      break;
  }
}

/**
 * @param {Usage} a
 * @param {Usage} b
 * @returns {Usage}
 */
function sum(a, b) {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    costUsd: b.costUsd === null ? a.costUsd : (a.costUsd ?? 0) + b.costUsd,
  };
}
