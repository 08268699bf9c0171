import { mkdirSync, writeFileSync } from 'node:fs';
import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { expect } from 'chai';
import { Command } from 'commander';
import { checkAccountCommands } from '../../src/cli/account-flags.js';
import { addClientCommands } from '../../src/cli/client-commands.js';
import { defaultStorePath } from '../../src/cli/store-path.js';
import { secret } from '../../src/cli/text-input.js';
import { scratchDirectory } from '../store/files.js';

/** What a command would be given, or why it is refused. */
async function parsed(...args: string[]) {
  const argv = ['node', 'sealstream', ...args];
  const program = new Command().exitOverride();
  checkAccountCommands(program, argv);
  addClientCommands(program);
  let given;
  for (const command of program.commands) {
    command.configureOutput({ outputError: () => undefined });
    command.action(() => void (given = { ...command.opts(), text: command.args.slice(1).join(' ') }));
  }
  return program.parseAsync(argv).then(
    () => given,
    ({ message }) => ({ refusal: message }),
  );
}

describe('What is typed on the command line', () => {
  const { path } = scratchDirectory();
  // In place, since env-paths keeps the object that it found when it was loaded.
  const { env } = process;
  const before = { ...env };
  function setVariables(variables) {
    for (const name of Object.keys(env)) delete env[name];
    Object.assign(env, variables);
  }
  beforeEach(() => setVariables({ SEALSTREAM_ACCOUNT: 'me', XDG_DATA_HOME: path() }));
  afterEach(() => setVariables(before));

  it('arrives as it was typed', async () => {
    const lines = {
      'send bob hi there --id 7': 'hi there',
      'send --id 7 bob -5 degrees - or less': '-5 degrees - or less',
      'send bob --id=-x hi': 'hi',
      'send bob hi -a me': 'hi',
      'send bob -- -all ls -a x -- --help': '-all ls -a x -- --help',
      'send -- bob -h': '-h',
      'send bob wait — what': 'wait — what',
    };
    for (const [line, text] of Object.entries(lines))
      expect(await parsed(...line.split(' ')), line).to.include({ text, account: 'me', doubt: undefined });
  });

  it('is refused, with the way to quote it, where words and flags could be confused', async () => {
    const messages = ['-all pumps', '-5°C', 'ls -al', 'ls -a x now', 'df -h', '--help', '-', 'a -- b', 'hi –a bob'];
    for (const message of [...messages, 'hi —account=bob', '-a x ls -a y', 'use --id 7 here'])
      expect((await parsed('send', 'bob', ...message.split(' '))).refusal, message).to.contain('put -- before');
  });

  it('is refused where a value cannot be meant', async () => {
    const values = [
      ['--id', ''],
      ['--id', 'caf\ufffd'],
      ['--id', '--file'],
      ['--store', '~/bob.db'],
      ['--store', 'bob.db\r'],
      ['--store', '"bob.db"'],
      ['--content-type', 'a/b\r'],
      ['--trust', 'me'],
      ['--reject', '12345'],
    ];
    for (const [flag, value] of values)
      expect((await parsed('send', 'bob', 'hi', flag, value)).refusal, value).to.contain(flag);
    process.env.SEALSTREAM_ID = '';
    expect((await parsed('send', 'bob', 'hi')).refusal).to.contain('SEALSTREAM_ID');
  });

  it('leaves a doubt where it may have named an account by accident', async () => {
    for (const line of ['send bob try ls -a there', 'chat -account bob', 'receive -a=bob'])
      expect((await parsed(...line.split(' '))).doubt, line).to.contain('--account');
    for (const line of ['send -a other bob hi', 'send bob hi --account other', 'chat bob -a other'])
      expect(await parsed(...line.split(' ')), line).to.include({ account: 'other', doubt: undefined });
  });

  it('names a file of secrets that cannot be read as text', () => {
    writeFileSync(path('latin1'), 'café', 'latin1');
    writeFileSync(path('unmarked'), 'cafe', 'utf16le');
    for (const name of ['latin1', 'unmarked', 'missing', '.'])
      expect(() => secret('jwt', path(name))).to.throw(`Cannot read --jwt-file ${path(name)}: `);
  });

  it('finds one store under every spelling, the one that release 0.1.0 made included', () => {
    const paths = () => [...new Set(['Straße', 'STRASSE', 'STRAẞE'].map((name) => defaultStorePath(name, 'http://r')))];
    const [folded, ...others] = paths();
    expect(others).to.eql([]);
    // Only there does a variable move the stores into the scratch directory.
    if (process.platform !== 'linux') return;

    expect(dirname(folded)).to.equal(path('sealstream'));
    const hash = createHash('sha256').update('straße@r').digest('hex').slice(0, 12);
    mkdirSync(dirname(folded));
    writeFileSync(folded, 'no keys');
    writeFileSync(join(dirname(folded), `stra_e@r-${hash}.db`), 'a store with keys');
    expect(paths().map((each) => basename(each))).to.eql([`stra_e@r-${hash}.db`]);
  });
});
