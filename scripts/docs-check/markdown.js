import { readFileSync } from 'node:fs';
import { marked } from 'marked';

/** The anchor that GitHub gives a heading. */
const slugOf = (heading) =>
  heading
    .replace(/\[([^\]]*)\]\([^)]*\)/g, '$1')
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');

/** A page's code blocks and links, each with its place, and its anchors. */
export function readPage(file) {
  const source = readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
  const page = { blocks: [], links: [], anchors: new Set() };
  const lineAt = (offset) => source.slice(0, Math.max(0, offset)).split('\n').length;
  const link = (href) => page.links.push({ file, line: lineAt(source.indexOf(href)), href });
  let searchFrom = 0;

  marked.walkTokens(marked.lexer(source), ({ type, lang, text, raw, href }) => {
    if (type === 'code' && lang) {
      const offset = source.indexOf(raw.split('\n')[0].trim(), searchFrom);
      searchFrom = offset + raw.trim().length;
      page.blocks.push({ file, line: lineAt(offset) + 1, language: lang.split(/\s/)[0], text });
    }
    if (type === 'link' || type === 'image') link(href);
    if (type === 'html') {
      for (const [, target] of raw.matchAll(/\b(?:href|src)="([^"]+)"/g)) link(target);
      for (const [, id] of raw.matchAll(/\b(?:id|name)="([^"]+)"/g)) page.anchors.add(id);
    }
    if (type === 'heading') {
      let anchor = slugOf(text);
      for (let repeat = 1; page.anchors.has(anchor); repeat++) anchor = `${slugOf(text)}-${repeat}`;
      page.anchors.add(anchor);
    }
  });
  return page;
}
