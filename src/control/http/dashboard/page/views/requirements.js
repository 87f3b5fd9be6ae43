// Which acceptance criteria a passing test covers.

/** @import { Coverage, CriterionCoverage, Report, Requirement, Spec } from "../types.js" */
/** @import { TestLink, Tone } from "../types.js" */
/** @import { Mark } from "./parts.js" */
import { h, memoized } from "../dom.js";
import { joined } from "../format.js";
import { badge, disclosure, facts, list, mark, panel, trailing } from "./parts.js";

/** @type {[CriterionCoverage["state"], Tone][]} */
const STATES = [
  ["passing", "good"],
  ["failing", "bad"],
  ["untested", "plain"],
  ["unplanned", "caution"],
];

export const requirements = memoized(coverage);

/**
 * @param {Spec | null} spec
 * @param {Report | null} report
 */
function coverage(spec, report) {
  if (!spec || !report?.requirements.length) return null;
  const texts = new Map(spec.requirements.map((requirement) => [requirement.id, requirement]));
  const covered = report.requirements.filter(({ tests }) => tests.length > 0).length;
  const criteria = report.requirements.flatMap((it) => it.criteria);
  return panel(
    "Requirements",
    joined(
      `${covered} of ${report.requirements.length} have a test`,
      `${count(criteria, "passing")} of ${criteria.length} criteria pass`,
      !report.testedAt && "no test run on record",
    ),
    h(
      "ol",
      { class: "rows" },
      report.requirements.map((it) => row(it, texts.get(it.id))),
    ),
  );
}

/** @param {CriterionCoverage["state"]} state */
function named(state) {
  return state === "unplanned" ? "in no task" : state;
}

/**
 * @param {CriterionCoverage[]} criteria
 * @param {CriterionCoverage["state"]} state
 */
function count(criteria, state) {
  return criteria.filter((it) => it.state === state).length;
}

/**
 * @param {Coverage} coverage
 * @param {Requirement | undefined} requirement
 */
function row({ id, tasks, criteria }, requirement) {
  const texts = new Map(requirement?.acceptanceCriteria.map((it) => [it.id, it.text]));
  const line = [
    mark(...standing(criteria)),
    h("span", { class: "id" }, id),
    h("span", { class: "text" }, requirement?.userStory || [...texts.values()][0]),
    trailing(
      criteria.some((it) => it.stale) && badge("caution", "stale"),
      ...STATES.map(([state, tone]) => {
        const found = count(criteria, state);
        return found > 0 && badge(tone, `${found} ${named(state)}`);
      }),
    ),
  ];
  const details = criteria.map((it) =>
    facts({
      [it.id]: h(
        "div",
        {},
        h("div", {}, joined(named(it.state), it.stale && "stale", texts.get(it.id))),
        list(it.links.map(described), "code"),
      ),
    }),
  );
  return h("li", { key: id }, disclosure(line, ...details, facts({ Tasks: tasks.join(", ") })));
}

/**
 * @param {CriterionCoverage[]} criteria
 * @returns {[Mark, string]}
 */
function standing(criteria) {
  if (count(criteria, "failing") > 0) return ["failed", "failing"];
  const passing = count(criteria, "passing");
  if (passing === 0) return ["open", "not covered"];
  return passing === criteria.length ? ["done", "covered"] : ["partial", "partly covered"];
}

/** @param {TestLink} link */
function described({ test, basis, passes, stale }) {
  return `${test} (${basis}${passes ? "" : ", fails"}${stale ? ", stale" : ""})`;
}
