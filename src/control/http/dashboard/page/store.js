// The page's state, and who is told when it changes.

/** @import { State } from "./types.js" */
import { currentRoute, shownSpec } from "./route.js";

/** Longer than a double click, and than it takes to see that a button has changed. */
const SETTLING_MS = 600;

export class Store {
  /** @type {State} */
  state = {
    connection: "connecting",
    madeAt: null,
    route: currentRoute(),
    status: null,
    summary: null,
    timeline: null,
    readAt: {},
    spec: null,
    specs: [],
    report: null,
    task: null,
    log: [],
    events: [],
    actors: [],
    faults: {},
    remark: null,
    isSending: false,
    isSettling: false,
  };
  onChange = () => {};
  #settling = 0;

  /** @param {Partial<State>} changes */
  set(changes) {
    const [old, next] = [this.state, { ...this.state, ...changes }];
    if (shownSpec(old) !== shownSpec(next))
      Object.assign(next, { spec: null, report: null, task: null, faults: {} });
    if (old.route.task !== next.route.task) Object.assign(next, { task: null, faults: {} });
    if (old.route.run !== next.route.run) Object.assign(next, { timeline: null, faults: {} });
    const question = next.remark?.question;
    if (question && !next.summary?.needsYou.some((need) => need.question === question))
      next.remark = null;
    if (old.summary && meaningOfButtons(old) !== meaningOfButtons(next)) {
      next.isSettling = true;
      clearTimeout(this.#settling);
      this.#settling = setTimeout(() => this.set({ isSettling: false }), SETTLING_MS);
    }
    this.state = next;
    this.onChange();
  }
}

/** @param {State} state When this changes, another button may be under the pointer. */
function meaningOfButtons({ status, summary }) {
  const needs = summary?.needsYou.map((need) => [need.spec, need.taskId, need.question]);
  return JSON.stringify([status?.state, status?.isPausing, status?.queue, needs]);
}
