import { Command, CommanderError } from 'commander';
import { addRelayCommand } from './relay.js';

/** Each command loads the SDK only when it runs, so that `--help` and a mistyped flag answer at once. */
const COMMANDS: readonly ((program: Command) => void)[] = [addRelayCommand];

function complain(message: string): void {
  process.stderr.write(
    `sealstream: ${message
      .replace(/^error: /, '')
      .replace(/\p{Cc}+/gu, ' ')
      .trim()}\n`,
  );
}

/** Runs the command line. A command fails by throwing, which gives one line and a non-zero exit. */
export async function main(argv: readonly string[]): Promise<void> {
  const program = new Command('sealstream')
    .description('End-to-end-encrypted messaging on the Signal Protocol')
    .configureOutput({ outputError: complain })
    .exitOverride();
  COMMANDS.forEach((add) => add(program));
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) complain(error instanceof Error ? error.message : String(error));
    process.exitCode = error instanceof CommanderError ? error.exitCode : 1;
  }
}
