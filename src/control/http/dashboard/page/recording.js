// A report in a file: the store is filled from what the file holds, and nothing is ever sent.

/** @import { Recording } from "./types.js" */
import { shownSpec } from "./route.js";
import { show } from "./screen.js";
import { Store } from "./store.js";

/** @type {Recording} */
const recording = JSON.parse(document.getElementById("recording")?.textContent ?? "");
const store = new Store();

function fill() {
  const shown = new Map(Object.entries(recording.specs)).get(shownSpec(store.state) ?? "");
  const task = new Map(Object.entries(shown?.tasks ?? {})).get(store.state.route.task ?? "");
  store.set({ spec: shown?.spec ?? null, report: shown?.report ?? null, task: task ?? null });
}

const { madeAt, status, summary, timeline } = recording;
store.set({ connection: "recorded", madeAt, status, summary, timeline });
fill();
show(store, null, fill);
