// What needs a person: a decision, a blocked task, or whatever else keeps the run from going on.

/** @import { Attempt } from "../attempts.js" */
/** @import { Commands } from "../commands.js" */
/** @import { Child } from "../dom.js" */
/** @import { Decision, Spec, Status, Tone } from "../types.js" */
import { h } from "../dom.js";
import { capitalized } from "../format.js";
import { recall, remember } from "../storage.js";
import { badge, button, diff, facts, list, output } from "./parts.js";

/**
 * @param {Status} status
 * @param {Spec | null} spec
 * @param {Attempt | undefined} attempt The latest.
 * @param {Commands} commands
 */
export function attention(status, spec, attempt, commands) {
  const {
    decisions: [decision],
    failedTask,
    error,
  } = status;
  /** @param {string} id */
  const subject = (id) =>
    h(
      "p",
      { class: "subject" },
      h("span", { class: "id" }, id),
      spec?.tasks.find((task) => task.id === id)?.description,
    );
  // A run that has kept going ends with a list, of which each answer takes one item away.
  const hasList =
    status.heldTasks.length > 0 ||
    status.blockedTasks.some((id) => !status.currentTasks.includes(id));
  const listed = hasList && error && h("p", { class: "verbatim" }, capitalized(error.message));

  if (decision) return question(decision, h("div", {}, listed, subject(decision.taskId)), commands);
  if (!error || error.code === "stopped") return null;
  if (failedTask && status.state === "blocked") {
    const stack = attempt?.task === failedTask ? attempt.failure?.stack : undefined;
    const key = `blocked ${status.spec} ${failedTask}`;
    return card(
      key,
      "bad",
      [h("h2", {}, "A task is blocked")],
      listed,
      subject(failedTask),
      // Its further lines are the corrections, which the attempts show in full.
      !listed && h("p", {}, capitalized(error.message.split("\n", 1).join())),
      stack && output("Output", stack),
      ...remedies(key, failedTask, commands),
    );
  }
  return card(
    "error",
    status.state === "waiting" ? "caution" : "bad",
    [h("h2", {}, "The run cannot continue")],
    h("p", { class: "verbatim" }, capitalized(error.message)),
    h("p", { class: "verbatim faint" }, error.hint),
  );
}

/**
 * @param {Decision} decision
 * @param {Child} subject
 * @param {Commands} commands
 */
function question(decision, subject, commands) {
  const { id, taskId, trigger, severity, risk } = decision;
  const key = `decision ${id}`;
  const isManual = trigger === "manual_task";
  const hasNothingToUndo = isManual || trigger === "checkpoint" || trigger === "reference_lost";
  /** @param {string} answer */
  const send = async (answer) => {
    if (await commands.decide(id, answer, recall(key).trim())) remember(key, "");
  };
  const modify = () => {
    if (recall(key).trim()) return send("modify");
    commands.remark("caution", {
      message: "Modify needs a note.",
      hint: "Say what the agent should change.",
    });
    return document.getElementById("note")?.focus();
  };
  const defer = async () => {
    if (!(await commands.decide(id, "defer", recall(key).trim()))) return;
    commands.remark("plain", { message: "Deferred.", hint: "The run waits until you answer." });
  };
  const heading = [
    h("h2", {}, "A decision waits for you"),
    badge(
      severity === "high" || severity === "critical" ? "bad" : "caution",
      `${severity} severity`,
    ),
    h("span", { class: "faint" }, `${trigger.replaceAll("_", " ")} · risk ${risk} of 100`),
  ];
  return card(
    key,
    "caution",
    heading,
    subject,
    h("p", { class: "verbatim" }, decision.summary),
    facts({
      Affects: list(decision.affected, "prose"),
      Breaks: list(decision.breaking, "prose"),
      "To undo": decision.rollback,
    }),
    decision.diff && diff(decision.diff),
    noteField(key, "Note for the agent"),
    h(
      "div",
      { class: "choices" },
      choice(
        "Proceed",
        isManual ? "It is done" : "Approve it, and continue",
        () => send("proceed"),
        true,
      ),
      choice("Modify", "Send the note to the agent", modify),
      choice("Reject", hasNothingToUndo ? "Block the task" : "Undo it and try again", () =>
        send("reject"),
      ),
      choice("Defer", "Leave it pending", defer),
      isManual && choice("Skip", "Leave the task open", () => commands.steer(taskId, "skip")),
    ),
  );
}

/**
 * @param {string} key
 * @param {string} task
 * @param {Commands} commands
 */
function remedies(key, task, commands) {
  const retry = async () => {
    if (await commands.steer(task, "retry", recall(key).trim())) remember(key, "");
  };
  return [
    noteField(key, "Advice for the next try"),
    h(
      "div",
      { class: "choices" },
      choice("Retry", "Try again, with your advice", retry, true),
      choice("Skip", "Set its work aside", () => commands.steer(task, "skip")),
      choice("Accept", "Tick and commit it as it is", () => commands.steer(task, "accept")),
    ),
  ];
}

/**
 * @param {string} key A new question has new buttons, so no key press meant for the last answers it.
 * @param {Tone} tone
 * @param {Child[]} heading
 * @param {Child[]} content
 */
function card(key, tone, heading, ...content) {
  return h(
    "section",
    { key, id: "attention", class: `panel ${tone}`, "aria-label": "Needs you" },
    h("header", {}, heading),
    content,
  );
}

/**
 * @param {string} key
 * @param {string} label
 */
function noteField(key, label) {
  /** @param {Event} event */
  const oninput = ({ target }) => {
    if (target instanceof HTMLTextAreaElement) remember(key, target.value);
  };
  return h("label", {}, label, h("textarea", { id: "note", rows: 2, value: recall(key), oninput }));
}

/**
 * @param {string} label
 * @param {string} meaning
 * @param {() => unknown} press
 */
function choice(label, meaning, press, isPrimary = false) {
  return h("div", {}, button(label, press, { isPrimary, title: meaning }), h("small", {}, meaning));
}
