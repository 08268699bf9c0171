// Writes the public API of the build to api-report/. With --check it compares instead.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { format } from 'prettier';
import ts from 'typescript';
import { compilerOptions, entries, finish, requireBuild } from '../built-package.js';
import { surfaceOf } from './surface.js';

const FOLDER = 'api-report';
const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;

const code = async (text) => `\`\`\`ts\n${await format(text, { parser: 'typescript', printWidth: 120, singleQuote: true })}\`\`\``;

async function reportOf(entry, { exported, mentioned }) {
  const parts = [`# ${entry.name}`, 'Written by `npm run api:report` from the built types.'];
  for (const { name, summary, text } of exported) parts.push(`## ${name}`, summary, await code(text));
  if (mentioned.length > 0) {
    parts.push('## Mentioned above, and not exported here', await code(mentioned.map(({ text }) => text).join('\n\n')));
  }
  return `${parts.filter(Boolean).join('\n\n')}\n`;
}

function difference(file, built = '') {
  const path = join(FOLDER, file);
  const [was, is] = [existsSync(path) ? readFileSync(path, 'utf8') : '', built].map((text) => text.split(/\r?\n/));
  const at = (was.length > is.length ? was : is).findIndex((_, index) => was[index] !== is[index]);
  if (at < 0) return [];
  const lines = `- ${was[at] ?? ''}\n+ ${is[at] ?? ''}`;
  return [`${path}:${at + 1} differs from the build. If that is meant, run: npm run api:report\n${lines}`];
}

requireBuild();
const program = ts.createProgram(
  entries.map(({ types }) => types),
  compilerOptions,
);
const reports = new Map();
const problems = [];
for (const entry of entries) {
  const surface = surfaceOf(program, entry);
  problems.push(...surface.problems);
  reports.set(`${entry.name.replaceAll('/', '-')}.md`, await reportOf(entry, surface));
}

if (check) {
  const files = new Set([...reports.keys(), ...(existsSync(FOLDER) ? readdirSync(FOLDER) : [])]);
  problems.push(...[...files].flatMap((file) => difference(file, reports.get(file))));
} else {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
  reports.forEach((report, file) => writeFileSync(join(FOLDER, file), report));
}
finish(problems, `${FOLDER}/ matches the build: ${entries.length} entries`);
