// A run with --jobs: one row for each task in progress.

/** @import { LaneStatus, State, Status } from "../types.js" */
import { h } from "../dom.js";
import { mark, markOfCurrent, prose } from "./parts.js";

/**
 * @param {Status} status
 * @param {string} id
 * @returns {Status["state"]} The state of a task in progress, which in a lane is not the run's.
 */
export function stateOfTask({ state, lanes }, id) {
  const activity = lanes.find((lane) => lane.taskId === id)?.activity;
  if (activity === "waiting" || activity === "blocked") return activity;
  return activity && state !== "running" ? "paused" : state;
}

/**
 * @param {State} state
 * @param {Status} status
 */
export function lanes({ events }, status) {
  /** @param {LaneStatus} lane */
  const row = ({ lane, taskId, title, activity, folder }) => {
    const state = stateOfTask(status, taskId);
    const latest = state === "running" && events.findLast((event) => event.taskId === taskId);
    return h(
      "li",
      { key: taskId, title: folder },
      mark(markOfCurrent(state), state),
      h("span", { class: "faint" }, lane === null ? "Alone" : `Lane ${lane}`),
      h("span", { class: "task" }, h("span", { class: "id" }, taskId), prose(title)),
      h(
        "span",
        { class: "faint" },
        state === "paused" ? "halted" : activity,
        latest && ` · ${latest.message}`,
      ),
    );
  };
  const ordered = status.lanes.toSorted((a, b) => (a.lane ?? Infinity) - (b.lane ?? Infinity));
  return ordered.length > 0 && h("ul", { class: "lanes", "aria-label": "Lanes" }, ordered.map(row));
}
