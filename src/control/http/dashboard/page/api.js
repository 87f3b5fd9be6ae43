// Requests to the public API. Paths are relative, so a proxy may serve the page under a prefix.

/** @import { Problem, RunEvent } from "./types.js" */

/** The service gives up on a reply after 30 s. */
const REPLY_DEADLINE_MS = 35_000;
/** A quiet stream gets a comment every 15 s. */
const SILENCE_DEADLINE_MS = 40_000;

/** The service answered with an error. Any other exception means that it could not be reached. */
export class Refusal extends Error {
  /**
   * @param {Problem} problem
   * @param {number} waitMs How long the service asks to be left alone.
   */
  constructor(problem, waitMs) {
    super(problem.message);
    this.problem = problem;
    this.waitMs = waitMs;
  }
}

export class Api {
  token = "";
  /** A first connection is sent the events that the service still has. */
  #lastEventId = "0";

  /** @param {string} path */
  async get(path) {
    return (await this.#send(path, { signal: AbortSignal.timeout(REPLY_DEADLINE_MS) })).json();
  }

  /** @param {string} token Tried without taking the place of the one in use. */
  async refuses(token) {
    const trial = Object.assign(new Api(), { token });
    const outcome = await trial.get("tree").catch((error) => error);
    return outcome instanceof Refusal && outcome.problem.code === "unauthorized";
  }

  /**
   * @param {string} path
   * @param {object} body
   */
  async post(path, body) {
    const signal = AbortSignal.timeout(REPLY_DEADLINE_MS);
    return (await this.#send(path, { method: "POST", body: JSON.stringify(body), signal })).json();
  }

  /**
   * Follows the event stream, from where it last ended. `EventSource` cannot send the token.
   * @param {() => void} onOpen
   * @param {(events: RunEvent[]) => void} onFrame
   */
  async follow(onOpen, onFrame) {
    const hangUp = new AbortController();
    const startTimer = () => setTimeout(() => hangUp.abort(), SILENCE_DEADLINE_MS);
    let timer = startTimer();
    try {
      const headers = { "Last-Event-ID": this.#lastEventId };
      const { body } = await this.#send("events", { headers, signal: hangUp.signal });
      if (!body) return;
      onOpen();
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      let partial = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(timer);
        timer = startTimer();
        const frames = (partial + chunk.value).split("\n\n");
        partial = frames.pop() ?? "";
        for (const frame of frames) {
          const data = field(frame, "data");
          if (data) onFrame(JSON.parse(data));
          this.#lastEventId = field(frame, "id") ?? this.#lastEventId;
        }
      }
    } finally {
      clearTimeout(timer);
      hangUp.abort();
    }
  }

  /**
   * @param {string} path
   * @param {RequestInit} request
   */
  async #send(path, request) {
    const headers = { ...request.headers, Authorization: `Bearer ${this.token}` };
    const response = await fetch(`v1/${path}`, { ...request, headers });
    if (response.ok) return response;
    const { error } = await response.json();
    if (!error?.code) throw new Error(`something other than the service answered ${path}`);
    throw new Refusal(error, 1000 * (Number(response.headers.get("Retry-After")) || 0));
  }
}

/**
 * @param {string} frame
 * @param {string} name
 */
function field(frame, name) {
  const line = frame.split("\n").find((line) => line.startsWith(`${name}:`));
  return line?.slice(name.length + 1).trimStart();
}
