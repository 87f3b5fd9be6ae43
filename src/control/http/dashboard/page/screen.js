// Keeps the document in line with a store.

/** @import { Controls } from "./types.js" */
import { patch } from "./dom.js";
import { currentRoute } from "./route.js";
import { page, title } from "./views/page.js";

/**
 * @param {import("./store.js").Store} store
 * @param {Controls | null} controls A report in a file has none.
 * @param {() => void} onNavigation
 */
export function show(store, controls, onNavigation) {
  let isDrawDue = false;
  let { task: drawnTask, spec: drawnSpec } = store.state.route;
  /** Where the page was when it was left for a task. */
  let scrolled = 0;

  const draw = () => {
    isDrawDue = false;
    const [focused, { task, spec }] = [document.activeElement, store.state.route];
    if (!drawnTask) scrolled = scrollY;
    patch(document.body, page(store.state, controls).children);
    if (focused && !focused.isConnected)
      document.querySelector("main")?.focus({ preventScroll: true });
    if (task !== drawnTask) scrollTo(0, task ? 0 : scrolled);
    else if (spec !== drawnSpec) document.getElementById("tasks")?.focus();
    [drawnTask, drawnSpec] = [task, spec];
  };
  const drawSoon = () => {
    // A hidden tab draws no frames, but its title is seen.
    document.title = title(store.state);
    if (!isDrawDue) requestAnimationFrame(draw);
    isDrawDue = true;
  };

  store.onChange = drawSoon;
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    store.set({ route: currentRoute() });
    onNavigation();
  });
  if (controls) setInterval(() => store.state.status?.state === "running" && drawSoon(), 1000);
  draw();
  drawSoon();
}
