// The bar at the top: the spec, the run's state, the connection, and the run's buttons.

/** @import { Commands } from "../commands.js" */
/** @import { State, Status } from "../types.js" */
import { h } from "../dom.js";
import { capitalized, moment } from "../format.js";
import { STATE_TONES, badge, button } from "./parts.js";

/** @type {Record<State["connection"], string>} */
const CONNECTIONS = {
  connecting: "Connecting",
  live: "Live",
  lost: "Reconnecting",
  limited: "Reconnecting",
  no_token: "Not connected",
  wrong_token: "Not connected",
  recorded: "Report of",
};

/** @param {Status} status People know a stop from a pause, and take "completed" to mean the spec. */
export function standingOf({ state, runId, error, wholeSpec }) {
  if (state === "paused" && error) return error.code === "stopped" ? "stopped" : "halted";
  if (state === "idle" && runId && !error) return "ended";
  return state === "completed" && wholeSpec.completedCount < wholeSpec.totalCount ? "ended" : state;
}

/**
 * @param {State} state
 * @param {Status | null} status
 * @param {Commands | null} commands
 */
export function masthead({ connection, madeAt, summary }, status, commands) {
  const elsewhere = summary?.needsYou.find((need) => need.spec !== status?.spec);
  const icon = document.querySelector("link[rel=icon]")?.getAttribute("href");
  return h(
    "header",
    { class: "masthead" },
    h("img", { src: icon, alt: "", width: 24, height: 24 }),
    h("h1", {}, status?.spec ?? "specorch"),
    h("span", { id: "state", role: "status" }, status && stateBadge(status)),
    status && elsewhere && badge("caution", `${elsewhere.spec} needs you`),
    h(
      "span",
      { id: "connection", role: "status", class: connection },
      CONNECTIONS[connection],
      madeAt && ` ${moment(madeAt)}`,
    ),
    h("div", { class: "buttons" }, status && commands && controls(status, commands)),
  );
}

/** @param {Status} status */
function stateBadge(status) {
  const standing = standingOf(status);
  const tone = standing === "ended" ? "plain" : STATE_TONES[status.state];
  if (!status.isPausing) return badge(tone, capitalized(standing));
  return badge(
    tone,
    standing === "running" ? "Pausing after this task" : `${capitalized(standing)}, then pausing`,
  );
}

/**
 * @param {Status} status
 * @param {Commands} commands
 */
function controls({ state, isPausing }, commands) {
  // They are one button, which keeps its place and the focus as its meaning changes.
  const key = "motion";
  const pause = button("Pause", () => commands.control("pause"), {
    key,
    title: "Hold after the current task",
  });
  const resume = button("Resume", () => commands.control("resume"), { key, isPrimary: !isPausing });
  const stop = button("Stop", () => commands.control("stop"), {
    title: "End the attempt now, resumably",
  });
  if (state === "running") return [stop, isPausing ? resume : pause];
  return state === "paused" || isPausing ? [resume] : [];
}
