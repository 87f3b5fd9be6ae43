// Paces the requests that the page makes by itself: at most 50 in any minute.

const BURST = 10;
const REFILL_MS = 1500;

/** When the budget is whole again. */
let wholeAt = 0;

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Counts one request, and gives the time that it should wait. */
export function spend() {
  const now = performance.now();
  wholeAt = Math.max(wholeAt, now) + REFILL_MS;
  return wholeAt - now - BURST * REFILL_MS;
}

/** Waits until one more request may go. */
export async function takeTurn() {
  const wait = spend();
  if (wait > 0) await sleep(wait);
}
