// The whole page: which panel goes where.

/** @import { Commands } from "../commands.js" */
/** @import { Controls, State, Status } from "../types.js" */
import { h } from "../dom.js";
import { capitalized, joined } from "../format.js";
import { shownSpec } from "../route.js";
import { activity } from "./activity.js";
import { attempts, timed } from "./attempts.js";
import { attention } from "./attention.js";
import { worthALook } from "./look.js";
import { masthead, standingOf } from "./masthead.js";
import { overview, taskCounts } from "./overview.js";
import { button, prose } from "./parts.js";
import { requirements } from "./requirements.js";
import { actors } from "./service.js";
import { signIn } from "./sign-in.js";
import { specs } from "./specs.js";
import { taskPage } from "./task.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";

/** @type {Partial<Record<State["connection"], string>>} */
const NOTICES = {
  lost: "The service cannot be reached, so this may be out of date. If it has ended, run `specorch ui` again.",
  limited: "The service's rate limit is reached. The page catches up once it lifts.",
};

/** @param {State} state */
export function title(state) {
  const { status, summary, connection } = state;
  if (!status) return "specorch";
  const { done, total } = taskCounts(state, status);
  const needs = summary?.needsYou.length ? `(${summary.needsYou.length}) ` : "";
  const isKnown = connection === "live" || connection === "recorded";
  const standing = isKnown ? needs + capitalized(standingOf(status)) : "Offline";
  return joined(standing, total > 0 && `${done}/${total}`, status.spec, "specorch");
}

/**
 * @param {State} state
 * @param {Controls | null} controls
 */
export function page(state, controls) {
  const { connection, status, isSending, isSettling } = state;
  const commands = controls?.commands ?? null;
  const needsToken = connection === "no_token" || connection === "wrong_token";
  const content = needsToken
    ? [controls && signIn(connection, controls.signIn)]
    : [...notices(state), ...(status ? panels(state, status, commands) : [])];
  const isBusy = commands && (isSending || isSettling);
  return h(
    "body",
    {},
    masthead(state, needsToken ? null : status, commands),
    h("main", { class: connection, tabindex: -1, "aria-busy": isBusy && "true" }, content),
    h("div", { class: "remarks", role: "alert" }, commands && remark(state, commands)),
  );
}

/** @param {State} state */
function notices({ connection, faults }) {
  const messages = new Set([
    NOTICES[connection],
    ...Object.values(faults).map(
      (fault) => fault && `${capitalized(fault.message)}. ${fault.hint}`,
    ),
  ]);
  return [...messages].map(
    (text) => text && h("p", { key: text, class: "notice caution" }, prose(text)),
  );
}

/**
 * @param {State} state
 * @param {Status} status
 * @param {Commands | null} commands
 */
function panels(state, status, commands) {
  const now = status.state === "running" && state.connection === "live" ? Date.now() : null;
  const [name, needs] = [shownSpec(state), attention(state, status, commands)];
  if (name && state.route.task) {
    const [head, ...rest] = taskPage(name, state, status, now, commands);
    return [head, needs, ...rest];
  }
  const runs = state.timeline;
  const tries = timed(runs?.attempts ?? [], runs?.waits ?? [], status, now);
  const wide = [
    worthALook(state.summary),
    specs(state, status, commands),
    runs && timeline(state, status, runs, tries, now),
  ];
  const left = name
    ? [
        tasks(name, state.spec, state.report, state.summary, status),
        requirements(state.spec, state.report),
      ]
    : [];
  const right = name
    ? [runs && attempts(runs, tries), commands && activity(state.log, state.events)]
    : [];
  return [
    needs,
    name && overview(state, status, now, commands),
    h(
      "nav",
      { key: "jumps", "aria-label": "Panels" },
      [...wide, ...left, ...right].map((view) => view && jumpTo(String(view.props.id))),
    ),
    ...wide,
    h(
      "div",
      { key: "columns", class: "columns" },
      h("div", { class: "column" }, left),
      h("div", { class: "column" }, right),
    ),
    actors(state.actors),
  ];
}

/** @param {string} id Spares a keyboard the rows of the panels before this one. */
function jumpTo(id) {
  return button(`Go to ${id.replaceAll("-", " ")}`, () => document.getElementById(id)?.focus());
}

/**
 * @param {State} state
 * @param {Commands} commands
 */
function remark({ remark }, commands) {
  return (
    remark &&
    h(
      "div",
      { class: `remark ${remark.tone}` },
      h(
        "p",
        {},
        h("strong", {}, capitalized(remark.message)),
        h("span", { class: "faint" }, prose(remark.hint)),
      ),
      button("Dismiss", () => commands.dismissRemark()),
    )
  );
}
