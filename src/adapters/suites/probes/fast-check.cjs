// Counts the cases that each fast-check property passes, which no report shows.
const { openSync, writeSync } = require('node:fs');
const { createHook, executionAsyncResource } = require('node:async_hooks');

const DEFAULT_RUNS = 100;
const { SPECORCH_PROPERTY_RUNS: path, SPECORCH_MIN_PROPERTY_RUNS: wanted } = process.env;
const tallies = new WeakMap();
const watched = new WeakSet();
let out;

// node:test has no word for the running test, but each is the async resource that its work stems from.
const origins = new WeakMap();
function nodeTest(resource = executionAsyncResource()) {
  return resource?.constructor?.name === 'Test' ? resource : origins.get(resource);
}
if (process.env.NODE_TEST_CONTEXT) {
  createHook({ init: (_id, _type, _trigger, resource) => origins.set(resource, nodeTest()) }).enable();
}

// The running test's file and full name, from Vitest, Jest or node:test.
function currentTest() {
  const state = (globalThis[Symbol.for('expect-global')] ?? globalThis.expect)?.getState?.();
  if (state?.currentTestName) return { file: state.testPath, name: state.currentTestName };
  const titles = [];
  for (let test = nodeTest(); test?.parent; test = test.parent) titles.unshift(test.name);
  return { file: process.argv[1], name: titles.join(' > ') };
}

function tallyOf(property) {
  if (!tallies.has(property)) tallies.set(property, { ...currentTest(), id: Math.random().toString(), runs: 0 });
  return tallies.get(property);
}

// Workers are killed without notice, so the count is written as it grows: once for each burst.
function count(tally, outcome) {
  if (outcome !== null || tally.runs++ > 0) return;
  Promise.resolve().then(() => {
    try {
      writeSync((out ??= openSync(path, 'a')), JSON.stringify(tally) + '\n');
    } catch {} // An unknown count is better than a broken test.
    tally.runs = 0;
  });
}

module.exports = function watch(fc) {
  if (Number(wanted) > DEFAULT_RUNS) fc.configureGlobal({ numRuns: Number(wanted), ...fc.readConfigureGlobal() });
  for (const make of [fc.property, fc.asyncProperty]) {
    const prototype = Object.getPrototypeOf(make(fc.constant(0), () => {}));
    if (watched.has(prototype)) continue;
    watched.add(prototype);
    const { run } = prototype;
    prototype.run = function (...args) {
      const tally = tallyOf(this);
      const outcome = run.apply(this, args);
      if (outcome?.then) outcome.then((settled) => count(tally, settled), () => {});
      else count(tally, outcome);
      return outcome;
    };
  }
};
