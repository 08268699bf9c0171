// Checks the manual against the build: the pages at the top and in docs/, or the pages given as arguments.
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { finish, requireBuild } from '../built-package.js';
import { readPage } from './markdown.js';
import { isShell, shellProblems } from './shell.js';
import { isCode, typeProblems } from './types.js';

function jsonProblems({ file, line, text }) {
  try {
    JSON.parse(text);
    return [];
  } catch (error) {
    return [`${file}:${line}: ${error.message}`];
  }
}

function linkProblems({ file, line, href }) {
  if (/^([a-z][a-z\d+.-]*:|\/\/)/i.test(href)) return [];
  const [path, anchor] = href.split('#').map(decodeURIComponent);
  const target = path ? join(dirname(file), path) : file;
  if (!existsSync(target)) return [`${file}:${line}: ${href} leads to no file`];
  const isMissing = anchor && target.endsWith('.md') && !readPage(target).anchors.has(anchor);
  return isMissing ? [`${file}:${line}: ${href} leads to no heading`] : [];
}

requireBuild();
const manual = [...readdirSync('.'), ...readdirSync('docs').map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith('.md'),
);
const pages = (process.argv.length > 2 ? process.argv.slice(2) : manual).map(readPage);
const blocks = pages.flatMap((page) => page.blocks);
const links = pages.flatMap((page) => page.links);
const [code, shell, json] = [isCode, isShell, ({ language }) => language === 'json'].map((is) => blocks.filter(is));

finish(
  [
    ...typeProblems(code),
    ...shell.flatMap(shellProblems),
    ...json.flatMap(jsonProblems),
    ...links.flatMap(linkProblems),
  ],
  `${pages.length} pages are sound: ${code.length} code, ${shell.length} shell and ${json.length} JSON blocks, ${links.length} links`,
);
