// Stays connected to the event stream, and tells the reader what each event has made stale.

/** @import { Api } from "./api.js" */
/** @import { Reader, Resource } from "./reader.js" */
/** @import { Store } from "./store.js" */
/** @import { RunEvent, Status } from "./types.js" */
import { Refusal } from "./api.js";
import { sleep, takeTurn } from "./budget.js";
import { RESOURCES } from "./reader.js";

/** @type {readonly Resource[]} */
const PROGRESS = ["status", "summary", "timeline", "task"];
const MAX_EVENTS = 100;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 5000;

/**
 * Returns only when the token is refused, since to ask again would not help.
 * @param {Api} api
 * @param {Store} store
 * @param {Reader} reader
 */
export async function stayConnected(api, store, reader) {
  let retryMs = FIRST_RETRY_MS;
  const onOpen = () => {
    retryMs = FIRST_RETRY_MS;
    store.set({ connection: "live" });
    reader.refresh(RESOURCES);
  };
  /** @param {RunEvent[]} frame */
  const onFrame = (frame) => {
    // After a gap the log tells what happened, and the events go on from there.
    const events = [...store.state.events, ...frame];
    const gap = events.findLastIndex((event) => event.type === "gap");
    store.set({ events: events.slice(gap + 1).slice(-MAX_EVENTS) });
    // A run in the foreground ends with this event, and cannot be asked for its last status.
    const last = frame.findLast((event) => event.type !== "notice");
    if (last?.type === "execution_completed") reader.takeStatus(/** @type {Status} */ (last.data));
    reader.refresh(frame.flatMap(madeStaleBy));
  };

  for (;;) {
    await takeTurn();
    const { token } = api;
    const ending = await api.follow(onOpen, onFrame).catch((error) => error);
    const refusal = ending instanceof Refusal ? ending : undefined;
    if (refusal?.problem.code === "unauthorized" && token === api.token) return;
    store.set({ connection: refusal?.waitMs ? "limited" : "lost" });
    await sleep(Math.max(retryMs, refusal?.waitMs ?? 0));
    retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
  }
}

/**
 * @param {RunEvent} event
 * @returns {readonly Resource[]}
 */
function madeStaleBy({ type, data }) {
  switch (type) {
    case "gap":
      return RESOURCES;
    case "task_progress":
      return data?.usage ? PROGRESS : [];
    case "test_started":
    case "test_completed":
      return [];
    case "task_completed":
    case "execution_completed":
      return [...PROGRESS, "spec", "report"];
    case "notice":
      // It may tell of an undo, a verification, or a spec that is drafted.
      return [...PROGRESS, "spec", "report", "specs"];
    default:
      return PROGRESS;
  }
}
