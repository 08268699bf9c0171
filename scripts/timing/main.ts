// Draws docs/timing/ from the marbles, and links the pictures from docs/timing.md. With --check, it only compares.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { runMarbles } from './collect.js';
import { planDocs } from './plan.js';

const PAGE = 'docs/timing.md';
const PICTURES = 'docs/timing';

const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
const { page, pictures, problems } = planDocs(readFileSync(PAGE, 'utf8'), await runMarbles('marbles'));

const present = existsSync(PICTURES) ? readdirSync(PICTURES) : [];
const wanted = [...new Set([...present, ...pictures.keys()])].map(
  (name) => [join(PICTURES, name), pictures.get(name)] as const,
);
const stale = [[PAGE, page] as const, ...wanted].filter(
  ([path, text]) => text !== (existsSync(path) ? readFileSync(path, 'utf8') : undefined),
);

if (!check) {
  mkdirSync(PICTURES, { recursive: true });
  for (const [path, text] of stale) {
    if (text === undefined) rmSync(path);
    else writeFileSync(path, text);
  }
}

const failures = [...problems, ...(check ? stale : []).map(([path]) => `${path} is stale: run npm run docs:timing`)];
for (const failure of failures) console.error(failure);
console.log(`${pictures.size} pictures, ${stale.length} files ${check ? 'stale' : 'updated'}`);
process.exitCode = failures.length > 0 ? 1 : 0;
