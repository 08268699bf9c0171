import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { manifest } from '../built-package.js';

const SHELLS = ['sh', 'bash', 'shell', 'console'];
/** The word as a command: first, or after `npx`, a prompt or variables. Not `npm install sealstream`. */
const INVOCATION = /^\s*(?:\$ )?(?:\w+=\S*\s+)*(?:npx\s+(?:-\S+\s+)*)?sealstream\s+(.*)/;
const helps = new Map();

export const isShell = ({ language }) => SHELLS.includes(language);

/** The commands and flags that the built bin lists. Only a row's first column counts, not what its text mentions. */
function offeredBy(...command) {
  const key = command.join(' ');
  if (!helps.has(key)) {
    const help = execFileSync(process.execPath, [manifest.bin.sealstream, ...command, '--help'], { encoding: 'utf8' });
    const rows = [...help.matchAll(/^ {2}(?:(-\w), )?([\w-]+)/gm)];
    helps.set(key, new Set(rows.flatMap(([, short, name]) => [short, name])));
  }
  return helps.get(key);
}

function binProblems(statement) {
  const words = INVOCATION.exec(statement)?.[1].trim().split(/\s+/);
  if (!words) return [];
  const command = words[0].startsWith('-') ? [] : [words[0]];
  if (command.some((name) => !offeredBy().has(name))) return [`sealstream has no command ${command}`];
  return words
    .slice(0, words.includes('--') ? words.indexOf('--') : undefined)
    .filter((word) => /^--?[a-z]/i.test(word))
    .map((word) => word.split('=')[0])
    .filter((flag) => !offeredBy(...command).has(flag))
    .map((flag) => `${['sealstream', ...command].join(' ')} has no flag ${flag}`);
}

function scriptProblems(statement) {
  const [, script] = /\bnpm run(?: -s| --silent)? ([\w:.-]+)/.exec(statement) ?? [];
  const [, folder = '.'] = /--prefix[ =](\S+)/.exec(statement) ?? [];
  if (!script) return [];
  const { scripts } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return Object.hasOwn(scripts, script) ? [] : [`npm has no script ${script}`];
}

export function shellProblems({ file, line, text }) {
  return text
    .replaceAll('\\\n', ' ')
    .replace(/"[^"\n]*"|'[^'\n]*'/g, 'quoted')
    .replace(/(^|\s)#.*/gm, '')
    .split(/[\n|;&()]/)
    .flatMap((statement) => [...scriptProblems(statement), ...binProblems(statement)])
    .map((problem) => `${file}:${line}: ${problem}`);
}
