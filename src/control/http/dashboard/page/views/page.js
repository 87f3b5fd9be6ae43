// The whole page: which panel goes where.

/** @import { Commands } from "../commands.js" */
/** @import { State, Status } from "../types.js" */
import { attemptsIn } from "../attempts.js";
import { h, memoized } from "../dom.js";
import { capitalized, joined } from "../format.js";
import { activity } from "./activity.js";
import { attention } from "./attention.js";
import { masthead } from "./masthead.js";
import { overview } from "./overview.js";
import { button, nothing } from "./parts.js";
import { requirements } from "./requirements.js";
import { actors, specs } from "./service.js";
import { signIn } from "./sign-in.js";
import { tasks } from "./tasks.js";
import { timeline } from "./timeline.js";

/** @type {Partial<Record<State["connection"], string>>} */
const NOTICES = {
  lost: "The service cannot be reached. If it has ended, start `specorch serve`; the page catches up.",
  limited: "The service's rate limit is reached. The page catches up once it lifts.",
};

const attemptsOf = memoized(attemptsIn);

/** @param {State} state */
export function title({ status, connection }) {
  if (!status) return "specorch";
  const state = connection === "live" ? capitalized(status.state) : "Offline";
  const count = status.spec && `${status.completedCount}/${status.totalCount}`;
  return joined(state, count, status.spec, "specorch");
}

/**
 * @param {State} state
 * @param {Commands} commands
 * @param {(token: string) => unknown} connect
 */
export function page(state, commands, connect) {
  const { connection, status, isSending } = state;
  const needsToken = connection === "no_token" || connection === "wrong_token";
  const content = needsToken
    ? [signIn(connection, connect)]
    : [...notices(state), ...(status ? panels(state, status, commands) : [])];
  return h(
    "body",
    {},
    masthead(state, needsToken ? null : status, commands),
    h("main", { class: connection, tabindex: -1, "aria-busy": isSending && "true" }, content),
    h("div", { class: "remarks", role: "alert" }, remark(state, commands)),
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
  return [...messages].map((text) => text && h("p", { key: text, class: "notice caution" }, text));
}

/**
 * @param {State} state
 * @param {Status} status
 * @param {Commands} commands
 */
function panels(state, status, commands) {
  const attempts = attemptsOf(state.log, status.spec);
  const failed = attempts.findLast((attempt) => attempt.task === status.failedTask);
  const now = status.state === "running" && state.connection === "live" ? Date.now() : null;
  const left = status.spec
    ? [tasks(state.spec, state.report, status, commands), requirements(state.spec, state.report)]
    : [];
  const right = status.spec
    ? [timeline(attempts, status, now), activity(state.log, state.events)]
    : [];
  return [
    attention(status, state.spec, failed, commands),
    status.spec
      ? overview(state, status, now)
      : h("div", { key: "idle" }, nothing("Nothing is running.")),
    h(
      "nav",
      { key: "jumps", "aria-label": "Panels" },
      [...left, ...right].map((view) => view && jumpTo(String(view.props.id))),
    ),
    h(
      "div",
      { key: "columns", class: "columns" },
      h("div", { class: "column" }, left, specs(state.specs, status, commands)),
      h("div", { class: "column" }, right),
    ),
    actors(state.actors),
  ];
}

/** @param {string} id Spares a keyboard the rows of the panels before this one. */
function jumpTo(id) {
  return h("a", { key: id, href: `#${id}` }, `Go to ${id}`);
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
        h("span", { class: "faint" }, remark.hint),
      ),
      button("Dismiss", () => commands.dismissRemark()),
    )
  );
}
