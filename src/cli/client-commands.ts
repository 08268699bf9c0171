import { type Command, InvalidArgumentError } from 'commander';
import type { AccountFlags } from './account.js';
import { accountCommand, RECIPIENT } from './account-flags.js';
import { withMessageHint } from './command-line.js';
import { flag, toggle, wholeNumber } from './flags.js';
import type { ReceiveFlags } from './receive.js';
import type { SendFlags } from './send.js';
import { complain } from './terminal-text.js';
import { filePath, messageId, plainText } from './text-input.js';

function atLeastOne(text: string): number {
  if (wholeNumber(text) === 0) throw new InvalidArgumentError('Give 1 or more.');
  return wholeNumber(text);
}

export function addClientCommands(program: Command): void {
  accountCommand(program, 'chat', 'hold a conversation')
    .argument('<to>', RECIPIENT)
    .action(async (to: string, flags: AccountFlags) => (await import('./chat.js')).chat(to, flags));

  accountCommand(program, 'send', 'send a message, a file, or each line of standard input', [
    flag('--file <file>', 'send its bytes as one message; - is standard input', filePath),
    flag(
      '--attach <file>',
      'send it as an attachment; give the flag again for each further file',
      (path, earlier: string[] = []) => [...earlier, filePath(path)],
    ),
    flag('--content-type <type>', 'tells the recipient what the body is', plainText),
    flag('--id <text>', 'your id for the message, so that running the command again sends no second copy', messageId),
  ])
    .argument('<to>', RECIPIENT)
    .argument('[words...]', 'the message; put -- before it if it may hold a word that starts with a hyphen')
    .configureOutput({ outputError: (message) => complain(withMessageHint(message.replace(/^error: /, ''))) })
    .action(async (to: string, words: string[], flags: SendFlags) =>
      (await import('./send.js')).send(to, words, flags),
    );

  accountCommand(program, 'receive', 'print each message as a line of JSON, until Ctrl-C', [
    flag('--count <number>', 'exit after this many, and leave the rest waiting', atLeastOne),
    flag('--save-to <folder>', 'save attachments there, before their message is printed', filePath),
    toggle('--drain', 'exit when no more is waiting'),
  ]).action(async (flags: ReceiveFlags) => (await import('./receive.js')).receive(flags));
}
