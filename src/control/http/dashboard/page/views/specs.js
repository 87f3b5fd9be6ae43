// Each spec: the rest of what has run, what is queued, and what could run.

/** @import { Commands } from "../commands.js" */
/** @import { SpecOutcome, SpecSummary, State, Status, Tone } from "../types.js" */
import { h } from "../dom.js";
import { counted } from "../format.js";
import { linkTo, shownSpec } from "../route.js";
import { standingOf } from "./masthead.js";
import { badge, button, list, nothing, panel, trailing } from "./parts.js";
import { runForm } from "./run-form.js";

/** @type {Record<string, Tone>} */
const TONES = {
  completed: "good",
  running: "active",
  queued: "active",
  waiting: "caution",
  blocked: "bad",
  halted: "bad",
  invalid: "bad",
};

/**
 * @param {State} state
 * @param {Status} status
 * @param {Commands | null} commands
 */
export function specs(state, status, commands) {
  const outcomes = new Map(state.summary?.specs.map((it) => [it.name, it]));
  const listed = new Map(state.specs.map((it) => [it.name, it]));
  const names = [...new Set([...outcomes.keys(), ...status.queue, ...listed.keys()])];
  if (names.length === 0)
    return state.readAt.specs ? panel("Specs", "", nothing("The project has no spec yet.")) : null;
  const row = (/** @type {string} */ name) => {
    const [outcome, spec] = [outcomes.get(name), listed.get(name)];
    const counts = name === status.spec ? status.wholeSpec : (outcome ?? spec);
    const standing = standingOfSpec(name, outcome, spec, status);
    const rest = Object.entries(outcome?.rest ?? {}).map(
      ([evidence, ids]) => `${ids.length} ${evidence}`,
    );
    const remarks = [
      ...(rest.length > 0 ? [`Nothing to note: ${rest.join(", ")}.`] : []),
      ...(outcome?.remarks ?? []),
      ...(outcome?.directions ?? []),
      ...(spec?.error ? [spec.error.message] : []),
    ];
    const open = counts ? counts.totalCount - counts.completedCount : 0;
    return h(
      "li",
      { key: name, class: name === shownSpec(state) && names.length > 1 && "shown" },
      h(
        "a",
        { class: "row", href: linkTo({ spec: name }), title: "Show its tasks and requirements" },
        h("strong", { class: "text" }, name),
        trailing(
          counts &&
            counts.totalCount > 0 &&
            h(
              "span",
              { class: "aside" },
              `${counts.completedCount} of ${counted(counts.totalCount, "task")}`,
            ),
          standing !== "idle" && badge(TONES[standing] ?? "plain", standing),
        ),
      ),
      h(
        "div",
        { class: "reasons" },
        list(remarks, "prose"),
        commands &&
          standing === "queued" &&
          button("Remove from the queue", () => commands.dequeue(name)),
        commands &&
          spec &&
          canStart(name, standing, open, state) &&
          runForm(name, spec.options, status.state === "running" ? "Queue" : "Run", commands),
      ),
    );
  };
  return panel("Specs", "", h("ul", { class: "rows" }, names.map(row)));
}

/**
 * @param {string} name
 * @param {SpecOutcome | undefined} outcome
 * @param {SpecSummary | undefined} spec
 * @param {Status} status
 */
function standingOfSpec(name, outcome, spec, status) {
  if (status.queue.includes(name)) return "queued";
  if (spec?.error) return "invalid";
  if (name === status.spec) return standingOf(status);
  return outcome?.standing ?? (spec?.completedCount === spec?.totalCount ? "completed" : "idle");
}

/**
 * A run that has halted is continued from its entry under "Needs you", with its own options.
 * @param {string} name
 * @param {string} standing
 * @param {number} open
 * @param {State} state
 */
function canStart(name, standing, open, { summary }) {
  const needs = summary?.needsYou.filter((need) => need.spec === name) ?? [];
  const isAtRest = !["running", "queued", "invalid"].includes(standing);
  return isAtRest && open > needs.length && !needs.some((need) => need.options);
}
