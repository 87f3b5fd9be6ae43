// What a tick rests on.

/** @import { TaskReport, Tone } from "../types.js" */
import { h } from "../dom.js";
import { badge, facts, list } from "./parts.js";

/** @type {Record<string, [Tone, string]>} */
const EVIDENCE = {
  proven: ["good", "A test was seen to fail before the task, and passes after it."],
  tested: ["good", "The task's tests pass; for a checkpoint, the whole suite."],
  red: ["plain", "The task added tests that are meant to fail, and they do."],
  reviewed: ["caution", "No test covers the task, and a review confirmed it."],
  unverified: ["caution", "No test covers the task, and review is switched off."],
  accepted: ["caution", "A person said so."],
};
const REVIEW_NOTE = "Review, ";

/** @param {string} evidence */
export function evidenceBadge(evidence) {
  const [tone, meaning] = EVIDENCE[evidence] ?? ["plain", ""];
  return badge(tone, evidence, meaning);
}

/** @param {TaskReport} tick */
export function evidenceFacts({
  evidence,
  staleReason,
  failingTests,
  notes,
  tests,
  strength,
  commit,
}) {
  const findings = notes.filter((note) => note.startsWith(REVIEW_NOTE));
  const survivors = strength?.survivors.map((it) => `${it.file}:${it.line}: ${it.change}`);
  return facts({
    Evidence: EVIDENCE[evidence]?.[1],
    Stale: staleReason,
    "Now failing": list(failingTests, "code"),
    Review: list(
      findings.map((note) => note.slice(REVIEW_NOTE.length)),
      "prose",
    ),
    Tests: list(tests, "code"),
    Strength:
      strength && `Its tests caught ${strength.caught} of ${strength.tried} deliberate faults.`,
    "Not caught": list(survivors ?? [], "prose"),
    Notes: list(
      notes.filter((note) => !findings.includes(note)),
      "prose",
    ),
    Commit: commit && h("code", {}, commit.slice(0, 12)),
  });
}
