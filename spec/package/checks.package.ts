import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect } from 'chai';
import { attempt, scratchFolder } from './support.js';

const HELP = `console.log(process.argv[2] === 'send' ? '  -a, --account <name>  not --mentioned' : '  send [options]  ');`;
const fenced = (language, text) => `\`\`\`${language}\n${text}\n\`\`\`\n`;

describe('the checks of the package, on a toy', () => {
  const folder = scratchFolder();
  const script = (name, ...args) => attempt(folder, 'node', resolve('scripts', name, 'main.js'), ...args);

  function write(file, text) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }

  beforeEach(() => {
    const exports = { '.': { types: './dist/index.d.ts' } };
    const scripts = { build: 'true' };
    write(
      'package.json',
      JSON.stringify({ name: 'toy', type: 'module', exports, scripts, bin: { sealstream: 'bin.js' } }),
    );
    write('bin.js', HELP);
    write(
      'dist/index.d.ts',
      'interface Hidden { a: 1 }\n/** Greets. */\ndeclare function hi(to: Hidden): void;\nexport { hi };',
    );
  });
  before(() => symlinkSync(resolve('node_modules'), join(folder, 'node_modules')));

  it('api:report notices a changed type that is not exported, a missing comment and a library type', async () => {
    expect((await script('api-report')).code).to.equal(0);
    expect((await script('api-report', '--check')).code).to.equal(0);
    const types = readFileSync(join(folder, 'dist/index.d.ts'), 'utf8');
    const imports = "import * as t from 'io-ts';\nimport { PublicKey } from '@signalapp/libsignal-client';\n";
    const leaks = "a: t.Mixed; b: PublicKey; c: import('fp-ts/lib/Either.js').Either<1, 2>";
    write('dist/index.d.ts', `${imports}${types.replace('a: 1', leaks)}\nexport declare const bare: 1;`);
    const { code, stderr } = await script('api-report', '--check');
    expect(code).to.equal(1);
    expect(stderr)
      .to.include('bare has no doc comment')
      .and.match(/toy\.md:\d+ differs/);
    for (const library of ['io-ts', 'fp-ts', '@signalapp/libsignal-client']) {
      expect(stderr).to.include(`Hidden shows a type of ${library}`);
    }
  });

  it('docs:check passes a sound manual, and finds each kind of mistake', async () => {
    write('docs/page.md', '# A `code` title\n');
    const sound = [
      fenced('ts', "import { hi } from 'toy';\nhi({ a: 1 });"),
      fenced('js', 'const same = (value) => value;'),
      fenced('sh', 'npm install sealstream --save\nnpm run build\nsealstream send -a "not --this" # nor --that'),
      fenced('json', '{}'),
      '[page](docs/page.md#a-code-title)',
    ];
    write('README.md', sound.join('\n'));
    expect(await script('docs-check')).to.include({ code: 0, stderr: '' });

    const unsound = [
      fenced('ts', "import { hi } from 'toy';\nhi({ a: 2 });"),
      fenced('js', "import { bye } from 'toy';"),
      fenced('sh', 'npm run bild\necho | A=1 npx sealstream send \\\n  --mentioned=1\nsealstream sned'),
      fenced('json', '{,}'),
      '[file](docs/gone.md) [heading](docs/page.md#gone) <img src="gone.png">',
    ];
    write('README.md', unsound.join('\n'));
    const { code, stderr } = await script('docs-check');
    const causes = [
      /:3: Type '2'/,
      /:7: .*'bye'/,
      /bild/,
      /--mentioned/,
      /sned/,
      /JSON/,
      /gone.md/,
      /#gone/,
      /gone.png/,
    ];
    const lines = stderr.trim().split('\n');
    expect([code, lines.length]).to.eql([1, causes.length]);
    causes.forEach((cause, index) => expect(lines[index]).to.match(cause));
  });

  it('the lint finds an import cycle, an unused export and an unused file', async () => {
    cpSync('knip.jsonc', join(folder, 'knip.jsonc'));
    write('src/entries/index.ts', "export { a } from '../a.js';");
    write('src/a.ts', "import { b } from './b.js';\nexport const a = () => b;");
    write('src/b.ts', "import { a } from './a.js';\nexport const b = () => a;");
    const cyclic = await attempt(folder, 'node_modules/.bin/knip');
    expect(cyclic.code).to.equal(1);
    expect(cyclic.stdout).to.match(/Circular[^]*src\/a\.ts/);

    write('src/b.ts', 'export const b = 1;\nexport const spare = 2;');
    write('src/orphan.ts', '');
    const wasteful = await attempt(folder, 'node_modules/.bin/knip');
    expect(wasteful.code).to.equal(1);
    expect(wasteful.stdout).to.include('spare').and.include('src/orphan.ts');
  });
});
