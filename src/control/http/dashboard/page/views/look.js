// The ticked tasks that deserve a look, in the summary's order.

/** @import { FlaggedTask, Summary } from "../types.js" */
import { h, memoized } from "../dom.js";
import { counted } from "../format.js";
import { evidenceBadge } from "./evidence.js";
import { list, panel, prose, taskRow, trailing } from "./parts.js";

export const worthALook = memoized(flagged);

/** @param {Summary | null} summary */
function flagged(summary) {
  if (!summary?.worthALook.length) return null;
  /** @param {FlaggedTask} task */
  const row = ({ spec, taskId, title, evidence, reasons }) =>
    h(
      "li",
      { key: `${spec} ${taskId}` },
      taskRow(
        spec,
        taskId,
        h("span", { class: "id" }, taskId),
        h("span", { class: "text" }, prose(title)),
        trailing(
          summary.specs.length > 1 && h("span", { class: "aside" }, spec),
          evidenceBadge(evidence),
        ),
      ),
      h("div", { class: "reasons" }, list(reasons, "prose")),
    );
  return panel(
    "Worth a look",
    `${counted(summary.worthALook.length, "task")}, weakest evidence first`,
    h("ol", { class: "rows scrolls" }, summary.worthALook.map(row)),
  );
}
