// The service around the run: its actors.

/** @import { Actor } from "../types.js" */
import { h } from "../dom.js";
import { counted } from "../format.js";
import { badge, panel } from "./parts.js";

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
