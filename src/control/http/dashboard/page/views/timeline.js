// The runs over time: a bar for each attempt in its lane, and one for each wait.

/** @import { State, Status, Timeline } from "../types.js" */
/** @import { Timed } from "./attempts.js" */
import { h } from "../dom.js";
import { counted, duration, joined, moment, spending } from "../format.js";
import { linkTo } from "../route.js";
import { WAITS } from "./attempts.js";
import { nothing, panel } from "./parts.js";

/** No one gap takes more than this share of the time that was worked. */
const LONGEST_GAP = 0.1;
const TICKS = [0, 0.5, 1];

/**
 * @param {State} state
 * @param {Status} status
 * @param {Timeline} timeline
 * @param {Timed[]} attempts
 * @param {number | null} now The time, while the run is seen to work.
 */
export function timeline({ route, readAt }, status, timeline, attempts, now) {
  if (timeline.runs.length === 0) return null;
  const runs = timeline.runs.map(({ id, spec, started, activeMs, calls, usage }) => {
    const sinceRead = now !== null && id === status.runId ? now - (readAt.timeline ?? now) : 0;
    const figures = joined(
      duration(activeMs + sinceRead),
      counted(calls, "agent call"),
      spending(usage),
    );
    return h(
      "li",
      { key: id },
      h("strong", {}, spec),
      h("span", { class: "faint" }, joined(moment(started), figures)),
    );
  });
  const others = timeline.otherRuns
    .toReversed()
    .map(({ id, spec, started }) =>
      h(
        "li",
        { key: id },
        h("a", { href: linkTo({ spec, run: id }) }, joined(spec, moment(started))),
      ),
    );
  return panel(
    "Timeline",
    "long waits are drawn shorter",
    attempts.length > 0 ? chart(timeline, attempts) : nothing("No attempt has been made yet."),
    h(
      "div",
      { class: "runs" },
      h("ul", {}, runs),
      route.run && h("a", { href: linkTo({}) }, "Back to the latest"),
      others.length > 0 &&
        h("details", {}, h("summary", {}, `Other runs (${others.length})`), h("ul", {}, others)),
    ),
  );
}

/**
 * The list of attempts says the same, so this is for the eye and the pointer alone.
 * @param {Timeline} timeline
 * @param {Timed[]} attempts
 */
function chart({ waits }, attempts) {
  const work = attempts.map((it) => ({ ...it, start: Date.parse(it.attempt.started) }));
  const last = Math.max(...work.map((it) => it.end));
  const pauses = waits.map((wait) => {
    const start = Date.parse(wait.started);
    return { wait, start, end: wait.ended ? Date.parse(wait.ended) : Math.max(start, last) };
  });
  const worked = work.map((it) => it.workedMs);
  const longestMs = Math.max(1, ...worked, LONGEST_GAP * worked.reduce((sum, ms) => sum + ms));
  const { placeOf, timeAt } = scale(
    [...work, ...pauses].flatMap((it) => [it.start, it.end]),
    longestMs,
  );
  const span = (/** @type {{start: number, end: number}} */ { start, end }) => ({
    "--from": placeOf(start).toFixed(4),
    "--share": (placeOf(end) - placeOf(start)).toFixed(4),
  });

  const lanes = [...Map.groupBy(work, (it) => it.attempt.lane ?? 0)].sort(([a], [b]) => a - b);
  const tracks = lanes.map(([lane, own]) => {
    const bars = own.map((it) => {
      const { spec, taskId, title, started, usage } = it.attempt;
      const hint = joined(
        `${taskId} ${title}`,
        it.label,
        moment(started),
        duration(it.workedMs),
        spending(usage),
      );
      const link = { href: linkTo({ spec, task: taskId }), title: hint, tabindex: -1 };
      return h(
        "a",
        { key: `${started} ${taskId}`, class: it.sign, ...link, ...span(it) },
        h("span", {}, taskId),
      );
    });
    return track(lanes.length > 1 ? `Lane ${lane}` : "Tasks", bars);
  });
  const gaps = pauses.map((it) => {
    const title = joined(
      WAITS[it.wait.cause],
      moment(it.start),
      it.wait.ended && duration(it.end - it.start),
    );
    return h("span", { class: it.wait.cause === "person" ? "held" : "left", title, ...span(it) });
  });
  return h(
    "div",
    { class: "chart", "aria-hidden": "true" },
    tracks.flat(),
    gaps.length > 0 && track("Waits", gaps),
    h(
      "div",
      { class: "axis" },
      TICKS.map((place) => h("time", {}, moment(timeAt(place)))),
    ),
  );
}

/**
 * @param {string} label
 * @param {import("../dom.js").View[]} bars
 */
function track(label, bars) {
  return [h("small", {}, label), h("div", { class: "track" }, bars)];
}

/**
 * Lays `times` out from 0 to 1, with no gap between two counting for more than `longestMs`.
 * @param {number[]} times
 * @param {number} longestMs
 */
function scale(times, longestMs) {
  let length = 0;
  const points = [...new Set(times)]
    .sort((a, b) => a - b)
    .map((time, at, sorted) => {
      length += Math.min(time - (sorted[at - 1] ?? time), longestMs);
      return { time, offset: length };
    });
  const places = new Map(points.map(({ time, offset }) => [time, offset / Math.max(length, 1)]));
  /** @param {number} place */
  const timeAt = (place) => {
    const before = points.findLast(({ offset }) => offset <= place * length);
    return before ? before.time + place * length - before.offset : 0;
  };
  return { placeOf: (/** @type {number} */ time) => places.get(time) ?? 0, timeAt };
}
