// For Jest's `setupFiles`: Jest gives each test file modules of its own.
try {
  require('./fast-check.cjs')(require('fast-check'));
} catch {
  // An unknown count is better than a broken test.
}
