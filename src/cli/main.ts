import { Command, CommanderError } from 'commander';
import { checkAccountCommands } from './account-flags.js';
import { addClientCommands } from './client-commands.js';
import { addManagingCommands } from './managing-commands.js';
import { addRelayCommand } from './relay.js';
import { complain, messageOf } from './terminal-text.js';

/** Each command loads the SDK only when it runs, so that `--help` and a mistyped flag answer at once. */
const COMMANDS: readonly ((program: Command, argv: readonly string[]) => void)[] = [
  checkAccountCommands,
  addRelayCommand,
  addClientCommands,
  addManagingCommands,
];

/** Runs the command line. A command fails by throwing, which gives one line and a non-zero exit. */
export async function main(argv: readonly string[]): Promise<void> {
  const program = new Command('sealstream')
    .description('End-to-end-encrypted messaging on the Signal Protocol')
    .configureOutput({ outputError: (message) => complain(message.replace(/^error: /, '')) })
    .exitOverride();
  COMMANDS.forEach((add) => add(program, argv));
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) complain(messageOf(error));
    process.exitCode = error instanceof CommanderError ? error.exitCode : 1;
  }
}
