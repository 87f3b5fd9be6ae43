// The button that starts a run, with the options that matter.

/** @import { Commands } from "../commands.js" */
/** @import { Child, Prop } from "../dom.js" */
/** @import { RunOptions } from "../types.js" */
import { h } from "../dom.js";

const HOUR_MS = 3_600_000;
const MAX_LANES = 64;

/**
 * @param {string} spec
 * @param {RunOptions} options What the fields start with. The others are sent as they are.
 * @param {string} label
 * @param {Commands} commands
 * @param {Child} [other] A further button.
 */
export function runForm(spec, options, label, commands, other) {
  const { jobs, until, budget } = options;
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (event.target instanceof HTMLFormElement)
      void commands.run(spec, chosen(new FormData(event.target), options));
  };
  const amount = { type: "number", min: 0, step: "any", placeholder: "default" };
  const fields = [
    h(
      "label",
      { class: "check" },
      h("input", { type: "checkbox", name: "overnight", checked: isOvernight(options) }),
      "Overnight: work in a worktree, and go on past what needs you",
    ),
    field("Lanes", {
      name: "jobs",
      type: "number",
      min: 1,
      max: MAX_LANES,
      placeholder: "default",
      value: jobs,
    }),
    field("Until task", { name: "until", placeholder: "the last", value: until }),
    field("Cost limit, $", { ...amount, name: "cost", value: budget?.maxCostUsd }),
    field("Token limit", { ...amount, name: "tokens", step: 1, value: budget?.maxTokens }),
    field("Hour limit", {
      ...amount,
      name: "hours",
      value: budget?.maxTimeMs && budget.maxTimeMs / HOUR_MS,
    }),
  ];
  return h(
    "form",
    { key: `run ${spec}`, class: "run", onsubmit },
    h(
      "div",
      { class: "buttons" },
      h("button", { class: "primary", title: `${label} ${spec}` }, label),
      other,
    ),
    h(
      "details",
      { open: Boolean(budget) },
      h("summary", {}, "Options"),
      h("div", { class: "fields" }, fields),
    ),
  );
}

/** @param {RunOptions} options */
function isOvernight({ unattended, keepGoing, worktree }) {
  return Boolean(unattended && keepGoing && worktree);
}

/**
 * @param {string} label
 * @param {Record<string, Prop>} props
 */
function field(label, props) {
  return h("label", {}, label, h("input", { autocomplete: "off", ...props }));
}

/**
 * @param {FormData} form
 * @param {RunOptions} options
 * @returns {RunOptions}
 */
function chosen(form, options) {
  const text = (/** @type {string} */ name) => String(form.get(name) ?? "").trim() || undefined;
  const number = (/** @type {string} */ name) => (text(name) ? Number(text(name)) : undefined);
  const hours = number("hours");
  return {
    ...options,
    ...(isOvernight(options) && { unattended: false, keepGoing: false }),
    overnight: form.has("overnight"),
    jobs: number("jobs"),
    until: text("until"),
    budget: {
      maxCostUsd: number("cost"),
      maxTokens: number("tokens"),
      maxTimeMs: hours && Math.ceil(hours * HOUR_MS),
    },
  };
}
