import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives each test of the suite an empty directory. */
export function scratchDirectory() {
  let root;
  beforeEach(() => (root = mkdtempSync(join(tmpdir(), 'sealstream-'))));
  afterEach(() => rmSync(root, { recursive: true }));
  return {
    path: (...names) => join(root, ...names),
    /** Every file, byte for byte. */
    contents: () => Object.fromEntries(readdirSync(root).map((name) => [name, readFileSync(join(root, name))])),
  };
}
