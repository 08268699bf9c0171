import { resolve } from 'node:path';
import ts from 'typescript';
import { compilerOptions } from '../built-package.js';

const EXTENSIONS = { ts: 'ts', typescript: 'ts', js: 'js', javascript: 'js', mjs: 'js' };
const OPTIONS = {
  ...compilerOptions,
  types: ['node', 'mocha'],
  allowJs: true,
  checkJs: true,
  moduleDetection: ts.ModuleDetectionKind.Force,
};

/** JavaScript has no annotations to give, so these codes, for a parameter or variable without one, do not apply. */
const IMPLICIT_ANY = new Set([7005, 7006, 7019, 7031, 7034]);

/** Too large to install for the sake of an example, so what a block takes from it goes unchecked. */
const AMBIENT = { name: 'ambient.d.ts', text: "declare module 'electron';" };

export const isCode = ({ language }) => language in EXTENSIONS;

/** Checks each block as a module of its own, which exists only in memory. */
export function typeProblems(blocks) {
  const files = new Map(
    blocks.map((block, index) => [
      resolve(`block-${index}.${EXTENSIONS[block.language]}`).replaceAll('\\', '/'),
      block,
    ]),
  );
  const host = ts.createCompilerHost(OPTIONS);
  host.readFile = (name) => (name === AMBIENT.name ? AMBIENT : files.get(name))?.text ?? ts.sys.readFile(name);
  const program = ts.createProgram([AMBIENT.name, ...files.keys()], OPTIONS, host);

  return [...files].flatMap(([name, { file, line }]) => {
    const source = program.getSourceFile(name);
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)]
      .filter(({ code }) => !(name.endsWith('.js') && IMPLICIT_ANY.has(code)))
      .map(({ start, messageText }) => {
        const offset = source.getLineAndCharacterOfPosition(start).line;
        return `${file}:${line + offset}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`;
      });
  });
}
