// The live page: the stream and the reader fill the store, and the views show it.

import { Api } from "./api.js";
import { Commands } from "./commands.js";
import { Reader } from "./reader.js";
import { show } from "./screen.js";
import { Session } from "./session.js";
import { Store } from "./store.js";

/** No event tells of a restarted actor, a queued run or a spec that a person edits. */
const RECHECK_MS = 20_000;

const api = new Api();
const store = new Store();
const reader = new Reader(api, store);
const session = new Session(api, store, reader);
const commands = new Commands(api, store, reader);

const recheck = () => reader.refresh(["status", "spec", "report", "summary", "specs", "actors"]);
show(store, { commands, signIn: (text) => session.signIn(text) }, () => {
  void session.followLink();
  reader.fillGaps();
});
addEventListener("focus", recheck);
document.addEventListener("visibilitychange", recheck);
setInterval(recheck, RECHECK_MS);
void session.begin();
