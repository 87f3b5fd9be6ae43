// Reads what has gone stale, one request at a time and within the budget. However many events
// make a resource stale, it waits for its turn once.

/** @import { Api } from "./api.js" */
/** @import { Store } from "./store.js" */
/** @import { LogEntry, Problem, Status } from "./types.js" */
import { Refusal } from "./api.js";
import { sleep, takeTurn } from "./budget.js";

/** @typedef {typeof RESOURCES[number]} Resource */
export const RESOURCES = /** @type {const} */ ([
  "status",
  "spec",
  "report",
  "log",
  "actors",
  "specs",
]);

const MAX_LOG_ENTRIES = 2000;

export class Reader {
  /** In the order in which they are read. @type {Set<Resource>} */
  #stale = new Set();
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

  /** @param {Status} status From a command's reply or an event, so another may be newer. */
  takeStatus(status) {
    this.#setStatus(status);
    this.#stale = new Set(["status", ...this.#stale]);
    void this.#readStale();
  }

  /** @param {Status} status */
  #setStatus(status) {
    const old = this.#store.state.status;
    this.#store.setStatus(status);
    if (old?.spec !== status.spec) this.refresh(["spec", "report", "specs"]);
    if (old?.totalCount !== status.totalCount) this.refresh(["spec"]);
    if (old?.completedCount !== status.completedCount || old?.state !== status.state)
      this.refresh(["report"]);
  }

  /** A hidden tab needs only the status, for its title. */
  #next() {
    if (this.#store.state.connection !== "live") return undefined;
    return [...this.#stale].find((resource) => resource === "status" || !document.hidden);
  }

  async #readStale() {
    if (this.#isReading) return;
    this.#isReading = true;
    while (this.#next()) {
      await takeTurn();
      const resource = this.#next();
      if (!resource) break;
      this.#stale.delete(resource);
      await this.#tryToRead(resource);
    }
    this.#isReading = false;
  }

  /** @param {Resource} resource */
  async #tryToRead(resource) {
    try {
      await this.#read(resource);
      this.#setFault(resource, undefined);
    } catch (error) {
      const refusal = error instanceof Refusal ? error : undefined;
      this.#setFault(resource, refusal?.problem);
      // A refusal that names no time to wait would only be repeated.
      if (!refusal || refusal.waitMs > 0) this.#stale.add(resource);
      await sleep(refusal?.waitMs ?? 0);
    }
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

  /** @param {Resource} resource */
  async #read(resource) {
    const [api, store] = [this.#api, this.#store];
    const { status, log } = store.state;
    switch (resource) {
      case "status": {
        const found = await api.get("status");
        // A command's reply or an event may have overtaken this one.
        return store.state.status === status ? this.#setStatus(found) : this.refresh(["status"]);
      }
      case "spec":
      case "report": {
        if (!status?.spec) return;
        const name = encodeURIComponent(status.spec);
        const found = await api.get(resource === "spec" ? `specs/${name}` : `report?spec=${name}`);
        if (store.state.status?.spec === status.spec) store.set({ [resource]: found });
        return;
      }
      case "log":
        return store.set({ log: await this.#extended(log) });
      case "actors":
        return store.set({ actors: (await api.get("tree")).children });
      case "specs":
        return store.set({ specs: (await api.get("specs")).specs });
    }
  }

  /** @param {LogEntry[]} log */
  async #extended(log) {
    const since = log.at(-1)?.timestamp;
    const query = new URLSearchParams({ limit: `${MAX_LOG_ENTRIES}`, ...(since && { since }) });
    /** @type {LogEntry[]} */
    const latest = await this.#api.get(`logs?${query}`);
    // The entries of that very instant come again.
    const earlier = log.filter((entry) => entry.timestamp !== since);
    return [...earlier, ...latest].slice(-MAX_LOG_ENTRIES);
  }
}
