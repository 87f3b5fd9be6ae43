// A reporter for `node --test` that writes one JSON line for each event that specorch reads.
// The built-in JUnit reporter leaves out import errors, and tests that never finish.
import { inspect } from 'node:util';

const wanted = ['test:enqueue', 'test:start', 'test:pass', 'test:fail', 'test:stderr', 'test:plan'];

/**
 * The fields that are read, of the several kinds of event.
 * @typedef {{ cause?: Cause, message?: string, failureType?: string }} Cause
 * @typedef {{ file?: string, name?: string, nesting?: number, skip?: unknown, todo?: unknown,
 *   message?: string, details?: { type?: string, error?: Cause } }} EventData
 */

/** @param {AsyncIterable<{ type: string, data: EventData }>} events */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (!wanted.includes(type)) continue;
    const error = data.details?.error;
    const cause = error?.cause ?? error;
    yield JSON.stringify({
      type: type.slice('test:'.length),
      file: data.file,
      name: data.name,
      nesting: data.nesting,
      isSuite: data.details?.type === 'suite',
      isSkipped: [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false),
      failureType: error?.failureType,
      message: String(data.message ?? cause?.message ?? cause ?? ''),
      stack: cause === undefined ? undefined : inspect(cause),
    }) + '\n';
  }
}
