// Which token the page uses. One that works is never given up for one that does not.

/** @import { Api } from "./api.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Store } from "./store.js" */
import { recall, remember } from "./storage.js";
import { stayConnected } from "./stream.js";

/** A header cannot carry any other character. */
const TOKEN = /^[!-~]+$/;

export class Session {
  #isConnected = false;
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

  async begin() {
    this.#api.token = recall("token");
    if (!(await this.followLink())) this.#use(this.#api.token);
  }

  /** Takes a token out of the address, so that it is not bookmarked or shared with it. */
  async followLink() {
    const token = tokenIn(location.hash);
    if (token === null) return false;
    history.replaceState(null, "", location.pathname);
    const known = this.#api.token;
    const isWorse =
      known && token !== known && (!TOKEN.test(token) || (await this.#api.refuses(token)));
    if (isWorse) {
      const message = "The service refused that link's token.";
      this.#store.set({ remark: { tone: "caution", message, hint: "This tab keeps its own." } });
    }
    this.#use(isWorse ? known : token);
    return true;
  }

  /** @param {string} text A token, or the whole address that has it. */
  signIn(text) {
    this.#use(tokenIn(text) ?? text);
  }

  /** @param {string} token */
  #use(token) {
    if (!TOKEN.test(token))
      return this.#store.set({ connection: token ? "wrong_token" : "no_token" });
    remember("token", token);
    this.#api.token = token;
    if (!this.#isConnected) void this.#connect();
  }

  async #connect() {
    this.#isConnected = true;
    this.#store.set({ connection: "connecting" });
    await stayConnected(this.#api, this.#store, this.#reader);
    this.#isConnected = false;
    this.#api.token = "";
    remember("token", "");
    this.#store.set({ connection: "wrong_token", remark: null });
  }
}

/** @param {string} address */
function tokenIn(address) {
  const at = address.indexOf("#");
  return at < 0 ? null : new URLSearchParams(address.slice(at + 1)).get("token");
}
