// Which spec, task and run the page shows. They are in the address, so Back and links work.

/** @import { Route, State } from "./types.js" */

/** @returns {Route} */
export function currentRoute() {
  const fields = new URLSearchParams(location.hash.slice(1));
  return { spec: fields.get("spec"), task: fields.get("task"), run: fields.get("run") };
}

/** @param {Partial<Route>} route */
export function linkTo(route) {
  const given = Object.entries(route).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return `#${new URLSearchParams(given)}`;
}

/** @param {State} state */
export function shownSpec({ route, status, summary }) {
  return route.spec ?? status?.spec ?? summary?.specs.at(-1)?.name ?? null;
}
