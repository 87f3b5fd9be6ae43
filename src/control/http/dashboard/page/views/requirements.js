// Which requirements a passing test covers.

/** @import { Coverage, Report, Requirement, Spec } from "../types.js" */
import { h, memoized } from "../dom.js";
import { counted } from "../format.js";
import { badge, disclosure, facts, list, mark, panel } from "./parts.js";

export const requirements = memoized(coverage);

/**
 * @param {Spec | null} spec
 * @param {Report | null} report
 */
function coverage(spec, report) {
  if (!spec || !report?.requirements.length) return null;
  const texts = new Map(spec.requirements.map((requirement) => [requirement.id, requirement]));
  const covered = report.requirements.filter(({ tests }) => tests.length > 0).length;
  return panel(
    "Requirements",
    `${covered} of ${report.requirements.length} have a test`,
    h(
      "ol",
      { class: "rows" },
      report.requirements.map((it) => row(it, texts.get(it.id))),
    ),
  );
}

/**
 * @param {Coverage} coverage
 * @param {Requirement | undefined} requirement
 */
function row({ id, tasks, tests }, requirement) {
  const criteria = requirement?.acceptanceCriteria ?? [];
  const gap = tasks.length > 0 ? badge("plain", "no test") : badge("caution", "no task");
  const line = [
    tests.length > 0 ? mark("done", "covered") : mark("open", "not covered"),
    h("span", { class: "id" }, id),
    h("span", { class: "text" }, requirement?.userStory || criteria[0]?.text),
    tests.length > 0 ? badge("good", counted(tests.length, "test")) : gap,
  ];
  return h(
    "li",
    { key: id },
    disclosure(
      line,
      facts({
        Criteria: list(
          criteria.map((it) => `${it.id} ${it.text}`),
          "prose",
        ),
        Tasks: tasks.join(", "),
        Tests: list(tests, "code"),
      }),
    ),
  );
}
