// The bar at the top: the spec, the run's state, the connection, and the run's buttons.

/** @import { Commands } from "../commands.js" */
/** @import { State, Status } from "../types.js" */
import { h } from "../dom.js";
import { capitalized } from "../format.js";
import { STATE_TONES, badge, button } from "./parts.js";

/** @type {Record<State["connection"], string>} */
const CONNECTIONS = {
  connecting: "Connecting",
  live: "Live",
  lost: "Reconnecting",
  limited: "Reconnecting",
  no_token: "Not connected",
  wrong_token: "Not connected",
};

/**
 * @param {State} state
 * @param {Status | null} status
 * @param {Commands} commands
 */
export function masthead({ connection, isPausing }, status, commands) {
  const label = isPausing ? "Pausing after this task" : capitalized(status?.state ?? "");
  return h(
    "header",
    { class: "masthead" },
    h("img", { src: "assets/icon.svg", alt: "", width: 24, height: 24 }),
    h("h1", {}, status?.spec ?? "specorch"),
    h("span", { id: "state", role: "status" }, status && badge(STATE_TONES[status.state], label)),
    h("span", { id: "connection", role: "status", class: connection }, CONNECTIONS[connection]),
    h("div", { class: "buttons" }, status && controls(status, isPausing, commands)),
  );
}

/**
 * @param {Status} status
 * @param {boolean} isPausing
 * @param {Commands} commands
 */
function controls({ state, spec, decisions }, isPausing, commands) {
  // They are one button, which keeps its place and the focus as its meaning changes.
  const key = "motion";
  const pause = button("Pause", () => commands.pause(), {
    key,
    title: "Hold after the current task",
  });
  const resume = button("Resume", () => commands.resume(), { key, isPrimary: !isPausing });
  const stop = button("Stop", () => commands.stop(), { title: "End the attempt now, resumably" });
  if (state === "running") return [stop, isPausing ? resume : pause];
  if (state === "paused" || (state === "waiting" && decisions.length === 0)) return [resume];
  if (state === "idle" && spec)
    return [button("Run", () => commands.run(spec), { key, isPrimary: true })];
  return [];
}
