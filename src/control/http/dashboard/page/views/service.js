// The service around the run: its actors, and the project's other specs.

/** @import { Commands } from "../commands.js" */
/** @import { Actor, SpecSummary, Status } from "../types.js" */
import { h } from "../dom.js";
import { counted } from "../format.js";
import { badge, button, nothing, panel } from "./parts.js";

/** @param {Actor[]} children */
export function actors(children) {
  const restarts = children.reduce((sum, actor) => sum + actor.restarts, 0);
  return (
    children.length > 0 &&
    panel("Actors", counted(restarts, "restart"), h("ul", { class: "chips" }, children.map(chip)))
  );
}

/** @param {Actor} actor */
function chip({ name, state, restarts }) {
  return h(
    "li",
    { key: name, class: state === "running" ? "good" : "caution", title: state },
    h("code", {}, name),
    state !== "running" && badge("caution", state),
    restarts > 0 && badge("caution", counted(restarts, "restart")),
  );
}

/**
 * @param {SpecSummary[]} all
 * @param {Status} status
 * @param {Commands} commands
 */
export function specs(all, status, commands) {
  const others = all.filter((spec) => spec.name !== status.spec);
  if (others.length === 0)
    return !status.spec && panel("Specs", "", nothing("The project has no spec yet."));
  const isFree = status.state === "idle" || status.state === "completed";
  /** @param {SpecSummary} spec */
  const offer = ({ name, error, completedCount, totalCount }) => {
    if (error) return badge("bad", "invalid", error.message);
    if (status.queue.includes(name)) return badge("active", "queued");
    if (completedCount === totalCount) return badge("good", "completed");
    return button(isFree ? "Run" : "Queue", () => commands.run(name), { title: `Run ${name}` });
  };
  return panel(
    "Specs",
    status.spec ? "others in this project" : "",
    h(
      "ul",
      { class: "rows" },
      others.map((spec) =>
        h(
          "li",
          { key: spec.name, class: "row" },
          h("span", { class: "text" }, spec.name),
          h("span", { class: "aside" }, `${spec.completedCount} of ${spec.totalCount}`),
          offer(spec),
        ),
      ),
    ),
  );
}
