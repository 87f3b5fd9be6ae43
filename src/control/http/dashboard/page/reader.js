// Reads what has gone stale, one request at a time and within the budget. However many events
// make a resource stale, it waits for its turn once.

/** @import { Api } from "./api.js" */
/** @import { Store } from "./store.js" */
/** @import { Problem, State, Status } from "./types.js" */
import { Refusal } from "./api.js";
import { sleep, spend, takeTurn } from "./budget.js";
import { shownSpec } from "./route.js";

/** @typedef {typeof RESOURCES[number]} Resource */
export const RESOURCES = /** @type {const} */ ([
  "status",
  "summary",
  "spec",
  "task",
  "report",
  "timeline",
  "specs",
  "log",
  "actors",
]);

const MAX_LOG_ENTRIES = 100;

export class Reader {
  /** In the order in which they are read. @type {Set<Resource>} */
  #stale = new Set();
  /** The reply to an earlier request than these is out of date. @type {Map<Resource, symbol>} */
  #latest = new Map();
  #isReading = false;
  #api;
  #store;

  /**
   * @param {Api} api
   * @param {Store} store
   */
  constructor(api, store) {
    this.#api = api;
    this.#store = store;
  }

  /** @param {readonly Resource[]} resources */
  refresh(resources) {
    for (const resource of resources) this.#stale.add(resource);
    void this.#readStale();
  }

  /** Reads at once what a person has just turned to. */
  fillGaps() {
    for (const resource of /** @type {const} */ (["spec", "task", "report", "timeline"]))
      if (!this.#store.state[resource]) void this.readNow(resource);
  }

  /** @param {Resource} resource For what a person waits to see. Later requests make up for it. */
  async readNow(resource) {
    if (!pathOf(resource, this.#store.state) || this.#store.state.connection !== "live") return;
    spend();
    await this.#tryToRead(resource);
  }

  /** @param {Status} status From a command's reply or an event, so another may be newer. */
  takeStatus(status) {
    this.#latest.delete("status");
    this.#take("status", status);
    this.#stale = new Set(["summary", "status", ...this.#stale]);
    void this.#readStale();
  }

  /** A hidden tab needs only enough for its title. */
  #next() {
    const { state } = this.#store;
    if (state.connection !== "live") return undefined;
    const isSeen = (/** @type {Resource} */ it) =>
      it === "status" || it === "summary" || !document.hidden;
    return [...this.#stale].find((resource) => isSeen(resource) && pathOf(resource, state));
  }

  async #readStale() {
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#next()) {
      await takeTurn();
      const resource = this.#next();
      if (resource) await this.#tryToRead(resource);
    }
    this.#isReading = false;
  }

  /** @param {Resource} resource */
  async #tryToRead(resource) {
    const [path, request] = [pathOf(resource, this.#store.state), Symbol()];
    const isWanted = () =>
      this.#latest.get(resource) === request && pathOf(resource, this.#store.state) === path;
    this.#stale.delete(resource);
    this.#latest.set(resource, request);
    try {
      const found = await this.#api.get(path ?? "");
      if (!isWanted()) return;
      this.#take(resource, found);
      this.#setFault(resource, undefined);
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined;
      if (isWanted()) this.#setFault(resource, refusal?.problem);
      // A refusal that names no time to wait would only be repeated.
      if (!refusal || refusal.waitMs > 0) this.#stale.add(resource);
      await sleep(refusal?.waitMs ?? 0);
    }
  }

  /**
   * @param {Resource} resource
   * @param {any} found
   */
  #take(resource, found) {
    const old = this.#store.state;
    const value =
      resource === "actors" ? found.children : resource === "specs" ? found.specs : found;
    this.#store.set({ [resource]: value, readAt: { ...old.readAt, [resource]: Date.now() } });
    const { state } = this.#store;
    if (shownSpec(old) !== shownSpec(state)) this.refresh(["spec", "task", "report", "specs"]);
    if (old.status && old.status.state !== state.status?.state)
      this.refresh(["summary", "timeline", "report", "specs"]);
  }

  /**
   * @param {Resource} resource
   * @param {Problem | undefined} problem
   */
  #setFault(resource, problem) {
    const { faults } = this.#store.state;
    if (problem || faults[resource])
      this.#store.set({ faults: { ...faults, [resource]: problem } });
  }
}

/**
 * @param {Resource} resource
 * @param {State} state
 * @returns {string | null} Nothing, while the page shows no such thing.
 */
function pathOf(resource, state) {
  const [spec, task, run] = [shownSpec(state), state.route.task, state.route.run].map(
    (name) => name && encodeURIComponent(name),
  );
  switch (resource) {
    case "spec":
      return spec ? `specs/${spec}` : null;
    case "report":
      return spec ? `report?spec=${spec}` : null;
    case "task":
      return spec && task ? `tasks/${task}?spec=${spec}` : null;
    case "timeline":
      return run ? `timeline?run=${run}` : "timeline";
    case "log":
      return `logs?limit=${MAX_LOG_ENTRIES}`;
    case "actors":
      return "tree";
    default:
      return resource;
  }
}
