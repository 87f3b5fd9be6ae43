// Paces the requests that the page makes by itself: at most 50 in any minute.

const BURST = 10;
const REFILL_MS = 1500;

/** When the budget is whole again. */
let wholeAt = 0;

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Waits until one more request may go. */
export async function takeTurn() {
  const now = performance.now();
  wholeAt = Math.max(wholeAt, now) + REFILL_MS;
  const wait = wholeAt - now - BURST * REFILL_MS;
  if (wait > 0) await sleep(wait);
}
