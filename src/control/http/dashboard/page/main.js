// Puts the parts together: the stream and the reader fill the store, and the views show it.

import { Api } from "./api.js";
import { Commands } from "./commands.js";
import { patch } from "./dom.js";
import { Reader } from "./reader.js";
import { recall, remember } from "./storage.js";
import { Store } from "./store.js";
import { stayConnected } from "./stream.js";
import { page, title } from "./views/page.js";

/** No event tells of a restarted actor, a queued run or a spec that a person edits. */
const RECHECK_MS = 20_000;

const api = new Api();
const store = new Store(drawSoon);
const reader = new Reader(api, store);
const commands = new Commands(api, store, reader);
let isDrawDue = false;
let isConnected = false;

function drawSoon() {
  // A hidden tab draws no frames, but its title is seen.
  document.title = title(store.state);
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function draw() {
  isDrawDue = false;
  const focused = document.activeElement;
  patch(document.body, page(store.state, commands, connect).children);
  if (focused && !focused.isConnected)
    document.querySelector("main")?.focus({ preventScroll: true });
}

/** @param {string} token */
async function connect(token) {
  // A header cannot carry any other character.
  if (!/^[!-~]+$/.test(token)) return store.set({ connection: token ? "wrong_token" : "no_token" });
  remember("token", token);
  api.token = token;
  if (isConnected) return;
  isConnected = true;
  store.set({ connection: "connecting" });
  await stayConnected(api, store, reader);
  isConnected = false;
}

/** Takes the token out of the address, so that it is not bookmarked or shared with it. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) history.replaceState(null, "", location.pathname);
  return token;
}

addEventListener("hashchange", () => {
  const token = takeToken();
  if (token) void connect(token);
});
document.addEventListener("visibilitychange", () => reader.refresh(["status", "spec", "specs"]));
setInterval(() => reader.refresh(["status", "actors", "spec"]), RECHECK_MS);
setInterval(() => store.state.status?.state === "running" && drawSoon(), 1000);
void connect(takeToken() ?? recall("token"));
