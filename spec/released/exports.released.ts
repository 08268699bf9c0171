import '@angular/compiler';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import ts from 'typescript';
import { current, releases } from './builds.js';

/** What the built types of an entry export, values and types alike. */
function declaredExports(subpath: string) {
  const path = join(current.root, current.manifest.exports[subpath].types);
  const program = ts.createProgram([path], { module: ts.ModuleKind.NodeNext, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path)!)!).map(({ name }) => name);
}

for (const release of releases) {
  describe(`the API report of ${release.name}`, () => {
    for (const subpath of Object.keys(release.manifest.exports).filter((key) => key !== './package.json')) {
      const entry = `sealstream${subpath.slice(1)}`;

      it(`names nothing that ${entry} has stopped exporting`, async () => {
        const report = readFileSync(join(release.root, 'api-report', `${entry.replaceAll('/', '-')}.md`), 'utf8');
        const sections = report.split(/^## /m).filter((section) => /^\S+\n/.test(section));
        const nameOf = (section: string) => section.split('\n')[0];
        const values = sections.filter((section) => /^(function|class|const) /m.test(section));

        expect(values).not.to.be.empty;
        expect(declaredExports(subpath)).to.include.members(sections.map(nameOf));
        expect(Object.keys(await current.importEntry(subpath))).to.include.members(values.map(nameOf));
      });
    }
  });
}
