// What the agent and the run have just done, latest first.

/** @import { LogEntry, RunEvent } from "../types.js" */
import { h, memoized } from "../dom.js";
import { capitalized, moment } from "../format.js";
import { nothing, panel } from "./parts.js";

const MAX_LINES = 60;
/** @type {Record<string, string>} */
const PREFIXES = {
  task_started: "Started: ",
  task_completed: "Completed: ",
  task_failed: "Failed: ",
};

export const activity = memoized(feed);

/**
 * @param {LogEntry[]} log Stands in for the events from before the page was listening.
 * @param {RunEvent[]} events
 */
function feed(log, events) {
  const listeningSince = events[0] ? Date.parse(events[0].timestamp) : Infinity;
  const earlier = log
    .filter((entry) => Date.parse(entry.timestamp) < listeningSince)
    .map((entry) => ({ ...entry, type: entry.eventType, data: entry.context }));
  const lines = [...earlier, ...events].filter(isNews).slice(-MAX_LINES).reverse();
  if (lines.length === 0) return panel("Activity", "", nothing("Nothing has happened yet."));
  return panel("Activity", "", h("ol", { class: "feed scrolls", tabindex: 0 }, lines.map(line)));
}

/** @param {RunEvent} event A task's start repeats its queueing, and the attempts show each call. */
function isNews({ type, data }) {
  return type !== "task_queued" && data?.transcript === undefined;
}

/** @param {RunEvent} event */
function line({ timestamp, type, taskId, message }) {
  const text = type === "task_progress" ? message : capitalized((PREFIXES[type] ?? "") + message);
  return h(
    "li",
    { key: timestamp, class: type },
    h("time", { datetime: timestamp }, moment(timestamp)),
    h("span", { class: "id" }, taskId),
    h("span", { class: "text", title: text }, text),
  );
}
