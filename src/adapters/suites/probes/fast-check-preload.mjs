// For `node --import`. The ES and CommonJS builds of fast-check are separate modules.
import { createRequire } from 'node:module';
import watch from './fast-check.cjs';

try {
  watch(await import('fast-check'));
  watch(createRequire(import.meta.url)('fast-check'));
} catch {
  // An unknown count is better than a broken test.
}
