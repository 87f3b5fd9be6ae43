// For `node --require`. Jest may run tests in its own process, where a program under test would
// read the flags that specorch added. Jest has read them by the first turn of the event loop.
const { basename } = require('node:path');

const first = process.argv.lastIndexOf('--ci');
if (first > 1 && /^jest(\.js)?$/.test(basename(process.argv[1] ?? ''))) {
  setImmediate(() => process.argv.splice(first));
}
