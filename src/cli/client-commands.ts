import { type Command, InvalidArgumentError, type Option } from 'commander';
import type { AccountFlags } from './account.js';
import { checkCommandLine, withMessageHint } from './command-line.js';
import { flag, toggle, wholeNumber } from './flags.js';
import type { ReceiveFlags } from './receive.js';
import type { SendFlags } from './send.js';
import { complain } from './terminal-text.js';
import { contentType, filePath, messageId, safetyNumber } from './text-input.js';

const RECIPIENT = 'an account name, or group:<id>';

/** No secret is a flag: arguments show in the process list, and stay in the shell's history. */
const ACCOUNT = [
  flag('-a, --account <name>', 'who you are; registered at first use').makeOptionMandatory(),
  flag('--relay-url <url>', 'the Relay').default('http://127.0.0.1:8787'),
  flag(
    '--store <file>',
    'your keys and mail; by default a file for this account and Relay in your data directory',
    filePath,
  ),
  flag('--passphrase-file <file>', 'encrypts the store; or set SEALSTREAM_PASSPHRASE', filePath),
  flag('--jwt-file <file>', 'for a Relay that asks for a JWT at registration; or set SEALSTREAM_JWT', filePath),
  flag('--link-code-file <file>', 'join the account as a further device; or set SEALSTREAM_LINK_CODE', filePath),
  flag(
    '--trust <safety-number>',
    'accept the new key of the contact who has this safety number; after --reject, name:number',
    safetyNumber,
  ),
  flag(
    '--reject <safety-number>',
    'refuse the new key that has this safety number, and keep the old one',
    safetyNumber,
  ),
];

function atLeastOne(text: string): number {
  if (wholeNumber(text) === 0) throw new InvalidArgumentError('Give 1 or more.');
  return wholeNumber(text);
}

export function addClientCommands(program: Command, argv: readonly string[]): void {
  program.hook('preSubcommand', (_, command) => {
    if (!command.options.some((option) => ACCOUNT.includes(option))) return;
    command.setOptionValue('doubt', checkCommandLine(command, argv.slice(argv.indexOf(command.name(), 2) + 1)));
  });

  function add(name: string, description: string, options: readonly Option[] = []): Command {
    const command = program.command(name).description(description);
    ACCOUNT.forEach((option) => command.addOption(option.helpGroup('Account:')));
    options.forEach((option) => command.addOption(option));
    return command;
  }

  add('chat', 'hold a conversation')
    .argument('<to>', RECIPIENT)
    .action(async (to: string, flags: AccountFlags) => (await import('./chat.js')).chat(to, flags));

  add('send', 'send a message, a file, or each line of standard input', [
    flag('--file <file>', 'send its bytes as one message; - is standard input', filePath),
    flag(
      '--attach <file>',
      'send it as an attachment; give the flag again for each further file',
      (path, earlier: string[] = []) => [...earlier, filePath(path)],
    ),
    flag('--content-type <type>', 'tells the recipient what the body is', contentType),
    flag('--id <text>', 'your id for the message, so that running the command again sends no second copy', messageId),
  ])
    .argument('<to>', RECIPIENT)
    .argument('[words...]', 'the message; put -- before it if it may hold a word that starts with a hyphen')
    .configureOutput({ outputError: (message) => complain(withMessageHint(message.replace(/^error: /, ''))) })
    .action(async (to: string, words: string[], flags: SendFlags) =>
      (await import('./send.js')).send(to, words, flags),
    );

  add('receive', 'print each message as a line of JSON, until Ctrl-C', [
    flag('--count <number>', 'exit after this many, and leave the rest waiting', atLeastOne),
    flag('--save-to <folder>', 'save attachments there, before their message is printed', filePath),
    toggle('--drain', 'exit when no more is waiting'),
  ]).action(async (flags: ReceiveFlags) => (await import('./receive.js')).receive(flags));
}
