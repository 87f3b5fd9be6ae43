// What needs a person, each with its reason and its buttons or, in a file, its commands.

/** @import { Commands } from "../commands.js" */
/** @import { Decision, Need, State, Status, Tone } from "../types.js" */
import { h } from "../dom.js";
import { capitalized } from "../format.js";
import { linkTo } from "../route.js";
import { recall } from "../storage.js";
import { badge, button, diff, facts, list, noteField, output, prose, sendNote } from "./parts.js";
import { runForm } from "./run-form.js";

/** @type {Record<Need["kind"], [Tone, string]>} */
export const NEEDS = {
  decision: ["caution", "decision"],
  blocked: ["bad", "blocked"],
  held: ["caution", "held"],
  manual: ["caution", "manual"],
  halted: ["bad", "halted"],
  unstarted: ["bad", "could not start"],
  skipped: ["plain", "skipped"],
};

/**
 * @param {State} state
 * @param {Status} status
 * @param {Commands | null} commands
 */
export function attention({ summary, connection, route }, { spec, error }, commands) {
  const all = summary?.needsYou ?? [];
  const isHere = (/** @type {Need} */ need) =>
    need.taskId === route.task && need.spec === (route.spec ?? spec);
  const needs = route.task ? all.filter(isHere) : all;
  const isToldByTask = error?.code === "decision_needed" || error?.code === "task_blocked";
  // A run that could not start leaves no record, and one in the foreground takes the API with it.
  const isUntold =
    error &&
    !route.task &&
    !all.some((need) => need.spec === spec && (need.options || isToldByTask)) &&
    (connection !== "live" || !(isToldByTask || error.code === "stopped"));
  if (needs.length === 0 && !isUntold) return null;
  return h(
    "section",
    { key: "attention", id: "attention", class: "panel caution", "aria-label": "Needs you" },
    h(
      "header",
      {},
      h("h2", {}, "Needs you"),
      h("span", { class: "faint" }, needs.length > 1 && `${needs.length}`),
    ),
    isUntold &&
      h(
        "article",
        { class: "need" },
        h("p", { class: "subject" }, "The run cannot continue"),
        h("p", { class: "verbatim" }, prose(capitalized(error.message))),
        h("p", { class: "verbatim faint" }, prose(error.hint)),
      ),
    needs.map((need) => card(need, !route.task, commands)),
  );
}

/**
 * @param {Need} need
 * @param {boolean} isListed On its task's own page, the change is right below it.
 * @param {Commands | null} commands
 */
function card(need, isListed, commands) {
  const { kind, spec, taskId, title, reason, instructions, decision } = need;
  // A new question has new buttons, so no key press that was meant for the last answers it.
  const key = `need ${spec} ${taskId} ${need.question}`;
  const link = { href: linkTo({ spec, task: taskId }) };
  const hasChange = kind === "held" || kind === "blocked";
  const isOnlyTitle = kind === "manual" && reason.endsWith(`: ${title}`);
  return h(
    "article",
    { key, class: `need ${kind}` },
    h(
      "header",
      {},
      h(
        "p",
        { class: "subject" },
        taskId ? h("a", link, h("span", { class: "id" }, taskId), prose(title)) : spec,
      ),
      badge(...NEEDS[kind]),
      taskId && h("span", { class: "faint" }, spec),
    ),
    !isOnlyTitle && h("p", { class: "verbatim" }, prose(capitalized(reason))),
    instructions && h("p", { class: "verbatim instructions" }, prose(instructions)),
    decision && kind !== "manual" && stakes(decision),
    kind === "decision" && decision?.diff && diff(decision.diff),
    need.output && output("Output", need.output),
    isListed && hasChange && h("a", link, "See its change and its attempts"),
    ...(commands ? answers(need, key, commands) : [list(need.commands, "code")]),
  );
}

/** @param {Decision} decision */
function stakes({ severity, risk, summary, findings, affected, breaking, rollback, taskId }) {
  const isUnsaid = (/** @type {string} */ item) =>
    item !== `task ${taskId}` && !summary.includes(item);
  return facts({
    Review: list(findings, "prose"),
    Severity: `${capitalized(severity)}, risk ${risk} of 100`,
    Affects: list(affected.filter(isUnsaid), "code"),
    Breaks: list(breaking.filter(isUnsaid), "code"),
    "To undo": rollback,
  });
}

/**
 * @param {Need} need
 * @param {string} key
 * @param {Commands} commands
 */
function answers(need, key, commands) {
  const { kind, spec, decision, options } = need;
  const retry = () => sendNote(key, (note) => commands.steer(need, "retry", note));
  const skip = () => commands.steer(need, "skip");
  const accept = () => commands.steer(need, "accept");
  if (options) {
    const remove = kind === "unstarted" && button("Remove", () => commands.dequeue(spec));
    return [runForm(spec, options, "Run", commands, remove)];
  }
  if (kind === "skipped") return [choices(["Put back", "Have it run", retry])];
  if (kind === "manual") {
    const isAgents = need.commands.some((command) => command.startsWith("specorch retry"));
    return [
      isAgents && noteField(key, "Advice for the next try"),
      choices(
        ["Accept", "It is done", accept],
        ["Skip", "Leave the task open", skip],
        isAgents && ["Retry", "Give it back to the agent", retry],
      ),
    ];
  }
  if (decision)
    return [noteField(key, "Note for the agent"), decisionChoices(need, decision, key, commands)];
  return [
    noteField(key, "Advice for the next try"),
    choices(
      ["Retry", "Try again, with your advice", retry],
      ["Skip", "Leave the task open", skip],
      ["Accept", "Tick and commit it as it is", accept],
    ),
  ];
}

/**
 * @param {Need} need
 * @param {Decision} decision
 * @param {string} key
 * @param {Commands} commands
 */
function decisionChoices({ kind }, { id, trigger }, key, commands) {
  const send = (/** @type {string} */ answer) =>
    sendNote(key, (note) => commands.decide(id, answer, note));
  const modify = () => {
    if (recall(key).trim()) return send("modify");
    commands.remark({
      tone: "caution",
      message: "Modify needs a note.",
      hint: "Say what the agent should change.",
      question: id,
    });
    return document.getElementById(key)?.focus();
  };
  const defer = async () => {
    if (!(await commands.decide(id, "defer", ""))) return;
    commands.remark({
      tone: "plain",
      message: "Deferred.",
      hint: "The task waits until you answer.",
      question: id,
    });
  };
  const hasNothingToUndo = trigger === "checkpoint" || trigger === "reference_lost";
  return choices(
    ["Proceed", "Approve it. A note goes to later tasks", () => send("proceed")],
    ["Modify", "Send it back with the note", modify],
    ["Reject", hasNothingToUndo ? "Block the task" : "Undo it and try again", () => send("reject")],
    kind === "decision" && ["Defer", "Leave it pending", defer],
  );
}

/** @param {([label: string, meaning: string, press: () => unknown] | false)[]} all The first is the usual one. */
function choices(...all) {
  const offered = all.filter((choice) => choice !== false);
  return h(
    "div",
    { class: "choices" },
    offered.map(([label, meaning, press], place) =>
      h(
        "div",
        {},
        button(label, press, { isPrimary: place === 0, title: meaning }),
        h("small", {}, meaning),
      ),
    ),
  );
}
