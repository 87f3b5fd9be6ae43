// The run at a glance: what it does now, how far it has come, and what it has used.

/** @import { Commands } from "../commands.js" */
/** @import { State, Status } from "../types.js" */
import { h } from "../dom.js";
import { cost, counted, duration, moment, tokens } from "../format.js";
import { lanes } from "./lanes.js";
import { STATE_TONES, button, noteField, prose, sendNote } from "./parts.js";

/**
 * The tasks of all the specs that the summary covers. The status is the first to know of a tick.
 * @param {State} state
 * @param {Status} status
 */
export function taskCounts({ summary }, { spec, wholeSpec }) {
  const all = [wholeSpec, ...(summary?.specs.filter((it) => it.name !== spec) ?? [])];
  const done = all.reduce((sum, it) => sum + it.completedCount, 0);
  return { done, total: all.reduce((sum, it) => sum + it.totalCount, 0) };
}

/**
 * @param {State} state
 * @param {Status} status
 * @param {number | null} now The time, while the run is seen to work.
 * @param {Commands | null} commands
 */
export function overview(state, status, now, commands) {
  const [{ done, total }, { summary, readAt }] = [taskCounts(state, status), state];
  const share = done / Math.max(total, 1);
  const figures = {
    Tasks: `${done} of ${total}`,
    ...(summary?.since && {
      Time: duration(summary.activeMs + (now === null ? 0 : now - (readAt.summary ?? now))),
      "Agent calls": `${summary.calls}`,
      Tokens: tokens(summary.usage),
      Cost: cost(summary.usage) || (summary.calls > 0 && "Not reported"),
    }),
  };
  const meter = {
    class: `meter ${status.state === "completed" && done < total ? "plain" : STATE_TONES[status.state]}`,
    role: "progressbar",
    "aria-label": "Tasks completed",
    "aria-valuenow": Math.floor(100 * share),
    "--share": share,
  };
  const [headline, detail] = situation(state, status, total - done);
  return h(
    "section",
    { key: "overview", id: "overview", class: "panel", "aria-label": "Overview" },
    h(
      "div",
      { class: "now" },
      h("p", { class: "subject" }, headline),
      h("p", { class: "faint" }, detail),
      summary?.since && h("p", { class: "faint" }, `Since ${moment(summary.since)}`),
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
    commands && status.runCommand && noteForm(status, commands),
  );
}

/**
 * @param {Status} status
 * @param {Commands} commands
 */
function noteForm({ runId }, commands) {
  const key = `note ${runId}`;
  const send = async () => {
    if (!(await sendNote(key, (text) => commands.note(text)))) return;
    commands.remark({
      tone: "good",
      message: "Noted.",
      hint: "Every later prompt of this run gets it.",
    });
  };
  return h(
    "details",
    { class: "note" },
    h("summary", {}, "Add a note to the run"),
    h("div", {}, noteField(key, "What every later prompt should say"), button("Send", send)),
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
 * @param {number} open
 */
function situation({ spec, route, summary, events, log }, status, open) {
  const { currentTask } = status;
  const tasks = (route.spec ?? status.spec) === status.spec ? spec?.tasks : [];
  const description = tasks?.find((task) => task.id === currentTask)?.description;
  const task = currentTask && [
    h("span", { class: "id" }, currentTask),
    ...prose(description ?? ""),
  ];
  const left = open > 0 && `${counted(open, "task")} open`;
  const [needs, flagged] = [summary?.needsYou.length, summary?.worthALook.length];
  switch (status.state) {
    case "running":
      if (status.lanes.length > 0) return [`${counted(status.lanes.length, "task")} at once`, left];
      return [task || "Getting ready", (events.at(-1) ?? log.at(-1))?.message];
    case "paused":
      return [task || (status.error ? "Stopped between tasks" : "Paused between tasks"), left];
    case "waiting":
    case "blocked":
      return ["The run waits for you", left];
    default:
      if (needs) return [`${counted(needs, "thing")} ${needs === 1 ? "needs" : "need"} you`, left];
      if (open > 0 || !summary || !status.spec) return ["No run is in progress", left];
      return [
        "All that was asked is done",
        flagged ? `${flagged} worth a look` : "Nothing needs you",
      ];
  }
}
