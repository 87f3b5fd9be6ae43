// The run at a glance: what it does now, how far it has come, and what it has used.

/** @import { State, Status } from "../types.js" */
import { h } from "../dom.js";
import { cost, counted, duration, tokens } from "../format.js";
import { lanes } from "./lanes.js";
import { STATE_TONES } from "./parts.js";

/**
 * @param {State} state
 * @param {Status} status
 * @param {number | null} now The time, while the run is seen to work.
 */
export function overview(state, status, now) {
  const activeMs = status.activeMs + (now === null ? 0 : now - state.activeSince);
  const figures = {
    Tasks: `${status.completedCount} of ${status.totalCount}`,
    Time: activeMs > 0 && duration(activeMs),
    Cost: cost(status.usage),
    Tokens: tokens(status.usage),
  };
  const meter = {
    class: `meter ${STATE_TONES[status.state]}`,
    role: "progressbar",
    "aria-label": "Tasks completed",
    "aria-valuenow": Math.floor(status.progress),
    "--share": status.progress / 100,
  };
  const [headline, detail] = situation(state, status);
  return h(
    "section",
    { key: "overview", id: "overview", class: "panel", "aria-label": "Overview" },
    h(
      "div",
      { class: "now" },
      h("p", { class: "subject" }, headline),
      h("p", { class: "faint" }, detail),
      place(status),
    ),
    h(
      "dl",
      { class: "figures" },
      Object.entries(figures).map(
        ([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value)),
      ),
    ),
    h("div", meter),
    lanes(state, status),
  );
}

/** @param {Status} status */
function place({ branch, worktree, pullRequest }) {
  const link = pullRequest?.match(/^https?:\/\//) && { href: pullRequest, rel: "noreferrer" };
  return (
    branch &&
    h(
      "p",
      { class: "faint", title: worktree },
      `On ${branch}${worktree ? ", in a worktree" : ""}`,
      link && [" · ", h("a", link, "Pull request")],
    )
  );
}

/**
 * @param {State} state
 * @param {Status} status
 */
function situation({ spec, events, log }, status) {
  const { currentTask, skippedTasks, completedCount, totalCount } = status;
  const description = spec?.tasks.find((task) => task.id === currentTask)?.description;
  const task = currentTask && [h("span", { class: "id" }, currentTask), description];
  const left = `${counted(totalCount - completedCount, "task")} to do`;
  switch (status.state) {
    case "running":
      if (status.lanes.length > 0) return [`${counted(status.lanes.length, "task")} at once`, left];
      return [task || "Getting ready", (events.at(-1) ?? log.at(-1))?.message];
    case "paused":
      return [task || "Paused between tasks", status.error ? `Stopped, with ${left}` : left];
    case "waiting":
    case "blocked":
      return ["The run waits for you", left];
    case "completed":
      return [
        "All that was asked is done",
        skippedTasks.length > 0 && `${counted(skippedTasks.length, "task")} skipped`,
      ];
    default:
      return ["No run is in progress", left];
  }
}
