import type { Command, Option } from 'commander';
import { checkCommandLine } from './command-line.js';
import { flag } from './flags.js';
import { filePath, plainText, safetyNumber } from './text-input.js';

export const RECIPIENT = 'an account name, or group:<id>';

export const RELAY_URL = flag('--relay-url <url>', 'the Relay').default('http://127.0.0.1:8787');

/** No secret is a flag: arguments show in the process list, and stay in the shell's history. */
const ACCOUNT = [
  flag('-a, --account <name>', 'who you are; registered at first use').makeOptionMandatory(),
  RELAY_URL,
  flag(
    '--store <file>',
    'your keys and mail; by default a file for this account and Relay in your data directory',
    filePath,
  ),
  flag('--passphrase-file <file>', 'encrypts the store; or set SEALSTREAM_PASSPHRASE', filePath),
  flag('--jwt-file <file>', 'for a Relay that asks for a JWT at registration; or set SEALSTREAM_JWT', filePath),
  flag('--link-code-file <file>', 'join the account as a further device; or set SEALSTREAM_LINK_CODE', filePath),
  flag('--device-name <text>', 'what "devices list" shows for this device', plainText),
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

export function checkAccountCommands(program: Command, argv: readonly string[]): void {
  program.hook('preSubcommand', (_, command) => {
    if (!ACCOUNT.every((option) => command.options.includes(option))) return;
    command.setOptionValue('doubt', checkCommandLine(command, argv.slice(argv.indexOf(command.name(), 2) + 1)));
  });
}

/** Adds a command that runs as an account. */
export function accountCommand(
  program: Command,
  name: string,
  description: string,
  options: readonly Option[] = [],
): Command {
  const command = program.command(name).description(description);
  ACCOUNT.forEach((option) => command.addOption(option.helpGroup('Account:')));
  options.forEach((option) => command.addOption(option));
  return command;
}
