// A reporter for Mocha that writes the results as JSON. The built-in ones join a test's titles
// into one, report a failed hook as a test, and hide a failure that passed on a retry.
const { writeFileSync } = require('node:fs');
const { inspect } = require('node:util');

/**
 * @typedef {{ type?: string, file?: string, parent?: { file?: string }, titlePath(): string[],
 *   currentRetry?(): number }} Runnable
 * @typedef {{ message?: string, stack?: string, showDiff?: boolean, actual?: unknown,
 *   expected?: unknown }} Failure
 */

/** @param {Failure} error */
function describe({ message, stack, showDiff, actual, expected }) {
  const hasValues = showDiff !== false && expected !== undefined;
  const values = hasValues ? `\nactual: ${inspect(actual)}\nexpected: ${inspect(expected)}` : '';
  return { message: `${message ?? ''}${values}`, stack: String(stack ?? '') };
}

module.exports = class Reporter {
  /** @param {import('node:events').EventEmitter} runner */
  constructor(runner) {
    const path = process.env.SPECORCH_MOCHA_REPORT ?? '';
    // A Mocha that a test starts must not write over the report.
    delete process.env.SPECORCH_MOCHA_REPORT;
    // By runnable, since a test can still fail after it has passed.
    const results = new Map();
    /** @type {(it: Runnable, status: string, error?: Failure) => void} */
    const note = (it, status, error = {}) => {
      const file = it.file ?? it.parent?.file;
      results.set(it, { file, titles: it.titlePath(), status, ...describe(error) });
    };
    const retried = { message: 'the test passed only on a retry' };

    runner.on('pass', (it) => (it.currentRetry?.() ? note(it, 'failed', retried) : note(it, 'passed')));
    runner.on('pending', (it) => note(it, 'skipped'));
    runner.on('fail', (it, error) => note(it, it.type === 'test' ? 'failed' : 'fault', error));
    runner.on('end', () => writeFileSync(path, JSON.stringify([...results.values()])));
    // An empty report shows that the files loaded.
    writeFileSync(path, '');
  }
};
