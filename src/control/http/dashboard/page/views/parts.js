// The small parts that the panels share.

/** @import { Child } from "../dom.js" */
/** @import { Status, Tone } from "../types.js" */
import { h } from "../dom.js";
import { linkTo } from "../route.js";
import { recall, remember } from "../storage.js";

/** @typedef {"open" | "working" | "partial" | "done" | "held" | "failed" | "left"} Mark */

const MAX_LIST_ITEMS = 50;
const MAX_DIFF_LINES = 2000;

/** @type {Record<Status["state"], Tone>} */
export const STATE_TONES = {
  idle: "plain",
  running: "active",
  paused: "plain",
  waiting: "caution",
  blocked: "bad",
  completed: "good",
};

/**
 * @param {string} title
 * @param {string} summary
 * @param {Child[]} content
 */
export function panel(title, summary, ...content) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  return h(
    "section",
    { key: id, id, class: "panel", "aria-label": title, tabindex: -1 },
    h("header", {}, h("h2", {}, title), h("span", { class: "faint" }, summary)),
    content,
  );
}

/** @param {string} text */
export function nothing(text) {
  return h("p", { class: "nothing" }, text);
}

/**
 * A sign that differs by shape as well as by colour.
 * @param {Mark} kind
 * @param {string} label
 */
export function mark(kind, label) {
  return h("span", { class: `mark ${kind}`, role: "img", "aria-label": label, title: label });
}

/**
 * @param {Status["state"]} state
 * @returns {Mark} That of the task in progress.
 */
export function markOfCurrent(state) {
  if (state === "running") return "working";
  return state === "blocked" ? "failed" : "held";
}

/**
 * @param {Tone} tone
 * @param {string} text
 * @param {string} [title]
 */
export function badge(tone, text, title) {
  return h("span", { class: `badge ${tone}`, title }, text);
}

/**
 * @param {string} label
 * @param {() => unknown} press
 * @param {{isPrimary?: boolean, key?: string, title?: string}} [options]
 */
export function button(label, press, { isPrimary = false, key = label, title } = {}) {
  // The second click of a double click was not meant for whatever is there by then.
  const onclick = (/** @type {Event} */ event) => {
    if (event instanceof UIEvent && event.detail <= 1) press();
  };
  return h("button", { key, type: "button", class: isPrimary && "primary", title, onclick }, label);
}

/**
 * A field for a note, which is kept under `key` until it is sent.
 * @param {string} key
 * @param {string} label
 */
export function noteField(key, label) {
  /** @param {Event} event */
  const oninput = ({ target }) => {
    if (target instanceof HTMLTextAreaElement) remember(key, target.value);
  };
  return h("label", {}, label, h("textarea", { id: key, rows: 1, value: recall(key), oninput }));
}

/**
 * Hands the note under `key` to `send`, and forgets it once that has taken it.
 * @param {string} key
 * @param {(note: string) => Promise<boolean>} send
 */
export async function sendNote(key, send) {
  const isTaken = await send(recall(key).trim());
  if (isTaken) remember(key, "");
  return isTaken;
}

/**
 * A line that leads to a task's own page.
 * @param {string} spec
 * @param {string} task
 * @param {Child[]} line
 */
export function taskRow(spec, task, ...line) {
  return h("a", { class: "row", href: linkTo({ spec, task }) }, line);
}

/**
 * What goes at the end of a row, or below it where that is narrow.
 * @param {Child[]} items
 */
export function trailing(...items) {
  return items.some(Boolean) && h("span", { class: "trailing" }, items);
}

/** @param {string} text Its `code` is set apart, and nothing else in it is markup. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

/**
 * A line that opens to show more.
 * @param {Child[]} line
 * @param {Child[]} more
 */
export function disclosure(line, ...more) {
  if (!more.some(Boolean)) return h("div", { class: "row" }, line);
  return h("details", {}, h("summary", { class: "row" }, line), h("div", { class: "more" }, more));
}

/**
 * The facts that have a value, if there are any.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return (
    known.length > 0 &&
    h(
      "dl",
      { class: "facts" },
      known.map(([name, value]) => h("div", { key: name }, h("dt", {}, name), h("dd", {}, value))),
    )
  );
}

/**
 * @param {string[]} items
 * @param {"prose" | "code"} style
 */
export function list(items, style) {
  const hidden = items.length - MAX_LIST_ITEMS;
  return (
    items.length > 0 &&
    h(
      "ul",
      { class: style },
      items
        .slice(0, MAX_LIST_ITEMS)
        .map((item) => h("li", {}, style === "prose" ? prose(item) : item)),
      hidden > 0 && h("li", { class: "faint" }, `and ${hidden} more`),
    )
  );
}

/**
 * @param {string} label
 * @param {Child | Child[]} content
 */
export function output(label, content) {
  return h("pre", { tabindex: 0, role: "group", "aria-label": label }, content);
}

/** @param {string} text A unified diff. */
export function diff(text) {
  const lines = text.trimEnd().split("\n");
  // The rest is there to read, without an element for each line.
  const rest = lines.splice(MAX_DIFF_LINES).join("\n");
  const coloured = lines.map((line, at) =>
    h("span", { class: kindOfLine(lines, at) }, `${line}\n`),
  );
  return output("Diff", [...coloured, rest]);
}

/**
 * @param {string[]} lines
 * @param {number} at
 */
function kindOfLine(lines, at) {
  /** @param {number} first A removed line can begin with `--- ` too. */
  const isHeader = (first) =>
    lines[first]?.startsWith("--- ") && lines[first + 1]?.startsWith("+++ ");
  if (isHeader(at) || isHeader(at - 1)) return "line file";
  const sign = lines[at]?.charAt(0) ?? "";
  return { "+": "line added", "-": "line removed", "@": "line faint" }[sign] ?? "line";
}
