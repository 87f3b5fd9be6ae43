// Counts the cases that each fast-check property passes, which no report shows.
const { openSync, writeSync } = require('node:fs');
const { createHook, executionAsyncResource } = require('node:async_hooks');

/** @typedef {{ name: string, parent?: NodeTest }} NodeTest */
/** @typedef {{ file: string | undefined, name: string, id: string, runs: number }} Tally */

const DEFAULT_RUNS = 100;
const { SPECORCH_PROPERTY_RUNS: path = '', SPECORCH_MIN_PROPERTY_RUNS: wanted } = process.env;
/** @type {WeakMap<object, Tally>} */
const tallies = new WeakMap();
const watched = new WeakSet();
/** @type {number | undefined} */
let out;

// node:test does not expose the running test, but each test is the async resource that its work
// starts from.
/** @type {WeakMap<object, NodeTest | undefined>} */
const origins = new WeakMap();
/** @returns {NodeTest | undefined} */
function nodeTest(resource = executionAsyncResource()) {
  return resource?.constructor?.name === 'Test' ? /** @type {NodeTest} */ (resource) : origins.get(resource);
}
if (process.env.NODE_TEST_CONTEXT) {
  createHook({ init: (_id, _type, _trigger, resource) => origins.set(resource, nodeTest()) }).enable();
}

/**
 * The running test's file and full name, from Vitest, Jest or node:test.
 * @returns {Pick<Tally, 'file' | 'name'>}
 */
function currentTest() {
  const expect = Reflect.get(globalThis, Symbol.for('expect-global')) ?? Reflect.get(globalThis, 'expect');
  const state = expect?.getState?.();
  if (state?.currentTestName) return { file: state.testPath, name: state.currentTestName };
  const titles = [];
  for (let test = nodeTest(); test?.parent; test = test.parent) titles.unshift(test.name);
  return { file: process.argv[1], name: titles.join(' > ') };
}

/**
 * @param {object} property
 * @returns {Tally}
 */
function tallyOf(property) {
  const tally = tallies.get(property) ?? { ...currentTest(), id: Math.random().toString(), runs: 0 };
  tallies.set(property, tally);
  return tally;
}

/**
 * Workers are killed without notice, so the count is written as it grows: once for each burst.
 * @param {Tally} tally
 * @param {unknown} outcome
 */
function count(tally, outcome) {
  if (outcome !== null || tally.runs++ > 0) return;
  Promise.resolve().then(() => {
    try {
      writeSync((out ??= openSync(path, 'a')), JSON.stringify(tally) + '\n');
    } catch {
      // An unknown count is better than a broken test.
    }
    tally.runs = 0;
  });
}

/** @param {typeof import('fast-check')} fc */
module.exports = function watch(fc) {
  if (Number(wanted) > DEFAULT_RUNS) fc.configureGlobal({ numRuns: Number(wanted), ...fc.readConfigureGlobal() });
  for (const make of [fc.property, fc.asyncProperty]) {
    const prototype = Object.getPrototypeOf(make(fc.constant(0), () => {}));
    if (watched.has(prototype)) continue;
    watched.add(prototype);
    const { run } = prototype;
    prototype.run = function (/** @type {unknown[]} */ ...args) {
      const tally = tallyOf(this);
      const outcome = run.apply(this, args);
      if (outcome?.then) outcome.then((/** @type {unknown} */ settled) => count(tally, settled), () => {});
      else count(tally, outcome);
      return outcome;
    };
  }
};
