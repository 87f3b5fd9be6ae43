// What a person can ask of the run. These go at once, outside the budget.

/** @import { Api } from "./api.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Store } from "./store.js" */
/** @import { Remark, RunOptions } from "./types.js" */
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

  /**
   * @param {string} spec
   * @param {RunOptions} options
   */
  run(spec, options) {
    return this.#send("runs", { ...options, spec });
  }

  /** @param {string} spec */
  dequeue(spec) {
    return this.#send("dequeue", { spec });
  }

  /** @param {"pause" | "resume" | "stop"} action */
  control(action) {
    return this.#send(action);
  }

  /** @param {string} text */
  note(text) {
    return this.#send("notes", { text });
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
   * @param {{spec: string, taskId: string | null, question?: string | null}} about
   * @param {"retry" | "skip" | "accept" | "undo"} action
   * @param {string} [note] Only a retry takes one.
   */
  steer({ spec, taskId, question }, action, note) {
    const body = { spec, question: question ?? undefined, note: note || undefined };
    return this.#send(`tasks/${encodeURIComponent(taskId ?? "")}/${action}`, body);
  }

  /** @param {Remark} remark */
  remark(remark) {
    this.#store.set({ remark });
  }

  dismissRemark() {
    this.#store.set({ remark: null });
  }

  /**
   * @param {string} path
   * @returns {Promise<boolean>} Whether the service took the command.
   */
  async #send(path, body = {}) {
    const { isSending, isSettling } = this.#store.state;
    if (isSending || isSettling) return false;
    this.#store.set({ isSending: true, remark: null });
    try {
      this.#reader.takeStatus(await this.#api.post(path, body));
      return true;
    } catch (error) {
      this.remark({ tone: "bad", ...(error instanceof Refusal ? error.problem : UNREACHABLE) });
      return false;
    } finally {
      // No button works until the question that it was for has left the page.
      await this.#reader.readNow("summary");
      this.#reader.refresh(["status", "spec", "report", "task", "timeline", "specs"]);
      this.#store.set({ isSending: false });
    }
  }
}
