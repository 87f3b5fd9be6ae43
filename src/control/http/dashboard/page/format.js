// Numbers, times and names, as people read them.

/** @import { Usage } from "./types.js" */

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (seconds < 10) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`;
  if (minutes < 1) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** @param {string | number} timestamp With its date, as a run may cross midnight. */
export function moment(timestamp) {
  return MOMENT.format(new Date(timestamp));
}

/** @param {Usage} usage Gives "" where the agent reports no cost. */
export function cost({ costUsd }) {
  if (costUsd === null) return "";
  return costUsd > 0 && costUsd < 0.01 ? "<$0.01" : `$${costUsd.toFixed(2)}`;
}

/** @param {Usage} usage Gives "" where the agent reports no tokens. */
export function tokens({ inputTokens, outputTokens }) {
  return inputTokens + outputTokens > 0 ? COMPACT.format(inputTokens + outputTokens) : "";
}

/** @param {Usage} usage The cost, or else the tokens. */
export function spending(usage) {
  return cost(usage) || (tokens(usage) && `${tokens(usage)} tokens`);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {(string | false | null | undefined)[]} parts Those that are present, in one line. */
export function joined(...parts) {
  return parts.filter(Boolean).join(" · ");
}
