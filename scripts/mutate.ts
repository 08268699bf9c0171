// Raises each named limit in turn, in a scratch copy, and expects a test to fail.
//   npm run mutate [-- FILTER...]   only the limits whose name or layer contains a filter
//   npm run mutate -- --all         try every test, not only the marbles and the specs of the limit's layer
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

const LAYERS = ['mailbox', 'transport', 'client'];
const NOT_COPIED = ['node_modules', '.git', '.released'];
const CONSTANT = /^export const (\w+) = ([^;]+);/gm;
/** By a tenth, and a whole number stays whole. */
const raised = (expression: string): string =>
  `((n: number) => (Number.isInteger(n) ? n + Math.ceil(n / 10) : n * 1.1))(${expression})`;

const { values, positionals: filters } = parseArgs({ options: { all: { type: 'boolean' } }, allowPositionals: true });
const scratch = mkdtempSync(join(tmpdir(), 'sealstream-mutate-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

function testsUnder(folder: string): string[] {
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  return files.filter((file) => file.endsWith('.spec.ts')).map((file) => join(folder, file));
}

/** Runs until a test fails. A run that leaves no report has shown nothing, so it is an error and not a kill. */
function firstFailure(files: readonly string[]): { title: string; file: string } | undefined {
  const report = join(scratch, 'report.json');
  rmSync(report, { force: true });
  const flags = ['--bail', '--exit', '--fail-zero', '--reporter=json', `--reporter-option=output=${report}`];
  const mocha = spawnSync(process.execPath, ['node_modules/mocha/bin/mocha.js', ...flags, ...files], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  if (mocha.status === 0) return undefined;
  const [failure] = existsSync(report) ? JSON.parse(readFileSync(report, 'utf8')).failures : [];
  if (!failure) throw new Error('Mocha failed without naming a test');
  return { title: failure.title, file: failure.file ?? '' };
}

/** Gives, for each chosen limit of the layer, whether it survived. */
function mutate(layer: string): boolean[] {
  const path = `src/${layer}/limits.ts`;
  const source = existsSync(path) ? readFileSync(path, 'utf8') : '';
  const isChosen = (name: string): boolean =>
    filters.length === 0 || filters.some((filter) => layer === filter || name.includes(filter));
  const constants = [...source.matchAll(CONSTANT)].filter(([, name]) => isChosen(name!));
  if (constants.length === 0) return [];

  let files = [...testsUnder('marbles'), ...testsUnder(values.all ? 'spec' : `spec/${layer}`)];
  const broken = firstFailure(files);
  if (broken) throw new Error(`A test fails with no limit changed: ${broken.title}`);

  const survivals = constants.map(([line, name, expression]) => {
    writeFileSync(
      path,
      source.replace(line, () => `export const ${name} = ${raised(expression!)};`),
    );
    const failure = firstFailure(files);
    console.log(failure ? `caught    ${layer} ${name}: ${failure.title}` : `SURVIVED  ${layer} ${name}`);
    // Neighbouring limits tend to be pinned by one file.
    const killer = files.find((file) => failure?.file.endsWith(file));
    if (killer) files = [killer, ...files.filter((file) => file !== killer)];
    return !failure;
  });
  writeFileSync(path, source);
  return survivals;
}

for (const name of readdirSync('.').filter((entry) => !NOT_COPIED.includes(entry))) {
  cpSync(name, join(scratch, name), { recursive: true, filter: (path) => !path.endsWith('node_modules') });
}
symlinkSync(resolve('node_modules'), join(scratch, 'node_modules'));
process.chdir(scratch);

const results = LAYERS.flatMap(mutate);
const survivors = results.filter(Boolean).length;
console.log(
  results.length > 0 ? `${results.length - survivors} caught, ${survivors} survived` : 'No limit fits the filter',
);
process.exitCode = results.length > 0 && survivors === 0 ? 0 : 1;
