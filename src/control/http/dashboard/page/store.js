// The page's state, and who is told when it changes.

/** @import { State, Status } from "./types.js" */

export class Store {
  /** @type {State} */
  state = {
    connection: "connecting",
    status: null,
    activeSince: 0,
    spec: null,
    specs: [],
    report: null,
    log: [],
    events: [],
    actors: [],
    faults: {},
    remark: null,
    isSending: false,
    isPausing: false,
  };
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {Partial<State>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    this.#onChange();
  }

  /** @param {Status} status */
  setStatus(status) {
    const { status: old, activeSince, isPausing } = this.state;
    const isSameStep = old?.activeMs === status.activeMs && old.state === status.state;
    this.set({
      status,
      activeSince: isSameStep ? activeSince : Date.now(),
      isPausing: isPausing && status.state === "running",
      ...(old?.spec !== status.spec && { spec: null, report: null, faults: {} }),
    });
  }
}
