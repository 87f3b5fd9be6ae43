// What a person can ask of the run. These go at once, outside the budget.

/** @import { Api } from "./api.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Store } from "./store.js" */
/** @import { Tone } from "./types.js" */
import { Refusal } from "./api.js";

const UNREACHABLE = {
  message: "The service did not answer.",
  hint: "Once the page is live again, it shows whether the command took effect.",
};

export class Commands {
  #api;
  #store;
  #reader;

  /**
   * @param {Api} api
   * @param {Store} store
   * @param {Reader} reader
   */
  constructor(api, store, reader) {
    this.#api = api;
    this.#store = store;
    this.#reader = reader;
  }

  /** @param {string} spec */
  run(spec) {
    return this.#send("runs", { spec });
  }

  async pause() {
    const isTaken = await this.#send("pause");
    this.#store.set({ isPausing: isTaken && this.#store.state.status?.state === "running" });
  }

  async resume() {
    if (await this.#send("resume")) this.#store.set({ isPausing: false });
  }

  stop() {
    return this.#send("stop");
  }

  /**
   * @param {string} id
   * @param {string} answer
   * @param {string} note
   */
  decide(id, answer, note) {
    return this.#send(`decisions/${encodeURIComponent(id)}`, { answer, note: note || undefined });
  }

  /**
   * @param {string} task
   * @param {"retry" | "skip" | "accept"} action
   * @param {string} [note] Only a retry takes one.
   */
  steer(task, action, note) {
    return this.#send(`tasks/${encodeURIComponent(task)}/${action}`, { note: note || undefined });
  }

  /**
   * @param {Tone} tone
   * @param {{message: string, hint: string}} remark
   */
  remark(tone, { message, hint }) {
    this.#store.set({ remark: { tone, message, hint } });
  }

  dismissRemark() {
    this.#store.set({ remark: null });
  }

  /**
   * @param {string} path
   * @returns {Promise<boolean>} Whether the service took the command.
   */
  async #send(path, body = {}) {
    if (this.#store.state.isSending) return false;
    this.#store.set({ isSending: true, remark: null });
    try {
      this.#reader.takeStatus(await this.#api.post(path, body));
      return true;
    } catch (error) {
      this.remark("bad", error instanceof Refusal ? error.problem : UNREACHABLE);
      this.#reader.refresh(["status"]);
      return false;
    } finally {
      this.#store.set({ isSending: false });
    }
  }
}
