import { Argument, type Command, Option } from 'commander';
import { quoted } from '../wire/hidden-characters.js';
import { accountCommand, RECIPIENT, RELAY_URL } from './account-flags.js';
import type { AdminFlags } from './admin.js';
import type { DeleteFlags } from './delete-account.js';
import { flag, wholeNumber } from './flags.js';
import type { ManagingFlags } from './managing.js';
import { filePath, plainText } from './text-input.js';

/** Neither has a variable: one that is set for another program must not change an output, or confirm a deletion. */
const JSON_OUTPUT = new Option('--json', 'print the result as one line of JSON');
const YES = new Option('--yes', 'do not ask first');

const title = (): Argument => new Argument('<title>', 'up to 256 characters').argParser(plainText);

/** The flags are the parent's, so they may stand before or after the name of its subcommand. */
function parent(program: Command, name: string, description: string): Command {
  return accountCommand(program, name, description, [JSON_OUTPUT]).configureHelp({ showGlobalOptions: true });
}

/** It runs when no subcommand is named, and so also gets the name of a mistyped one. */
function listOf(command: Command, description: string): Command {
  return command
    .command('list', { isDefault: true })
    .description(description)
    .allowExcessArguments()
    .hook('preAction', ({ args: [word] }) => {
      const known = command.commands.map((each) => each.name()).join(', ');
      if (word !== undefined)
        throw new Error(`${quoted(word)} is no command of ${command.name()}. There are: ${known}`);
    });
}

function addDevices(program: Command): void {
  const devices = parent(program, 'devices', "link, list and remove this account's devices");
  const [load, flags] = [() => import('./devices.js'), () => devices.opts<ManagingFlags>()];
  listOf(devices, 'show the devices').action(async () => (await load()).list(flags()));
  devices
    .command('link')
    .description('print a code for a new device; on a terminal, as a QR code too')
    .action(async () => (await load()).link(flags()));
  devices
    .command('remove')
    .description('remove a device for good')
    .argument('<id>', 'from "devices list"', wholeNumber)
    .action(async (id: number) => (await load()).remove(id, flags()));
}

function addGroups(program: Command): void {
  const groups = parent(program, 'groups', "list, create, change and leave this account's groups");
  const [load, flags] = [() => import('./groups.js'), () => groups.opts<ManagingFlags>()];
  const ofGroup = (name: string, description: string): Command =>
    groups.command(name).description(description).argument('<group>', 'its id, from "groups list"');

  listOf(groups, 'show the groups').action(async () => (await load()).list(flags()));
  groups
    .command('create')
    .description('make a group, with this account as its admin')
    .addArgument(title())
    .argument('[members...]', 'account names')
    .action(async (text: string, members: string[]) => (await load()).create(text, members, flags()));
  for (const [name, how, description] of [
    ['add', 'addMembers', 'add members'],
    ['remove', 'removeMembers', 'remove members'],
    ['promote', 'promote', 'make members admins'],
    ['demote', 'demote', 'make admins plain members'],
  ] as const) {
    ofGroup(name, description)
      .argument('<accounts...>', 'account names')
      .action(async (group: string, accounts: string[]) => (await load()).change(how, group, accounts, flags()));
  }
  ofGroup('rename', 'change the title')
    .addArgument(title())
    .action(async (group: string, text: string) => (await load()).rename(group, text, flags()));
  ofGroup('leave', 'leave a group').action(async (group: string) => (await load()).leave(group, flags()));
}

function addBlocks(program: Command): void {
  for (const [how, targets, description] of [
    ['block', '[targets...]', 'drop all that comes from an account or a group, and show what is blocked'],
    ['unblock', '<targets...>', 'end a block, and show what is blocked'],
  ] as const) {
    accountCommand(program, how, description, [JSON_OUTPUT])
      .argument(targets, RECIPIENT)
      .action(async (given: string[], flags: ManagingFlags) =>
        (await import('./blocks.js')).changeBlocks(how, given, flags),
      );
  }
}

function addAccount(program: Command): void {
  parent(program, 'account', 'delete this account')
    .command('delete')
    .description('leave its groups, delete it from the Relay, and erase the store')
    .addOption(YES)
    .action(async (_, command: Command) =>
      (await import('./delete-account.js')).deleteAccount(command.optsWithGlobals<DeleteFlags>()),
    );
}

function addAdmin(program: Command): void {
  const admin = program
    .command('admin')
    .description("manage accounts, as a Relay's operator")
    .configureHelp({ showGlobalOptions: true })
    .addOption(RELAY_URL)
    .addOption(flag('--admin-token-file <file>', "holds the Relay's admin token", filePath))
    .addOption(flag('--admin-token <text>', 'the token itself; as a flag, it shows in the process list'))
    .addOption(JSON_OUTPUT);
  for (const [name, action, description] of [
    ['suspend', 'suspend', 'disconnect an account, and refuse all that it asks; its mail is kept'],
    ['resume', 'resume', 'end a suspension'],
    ['remove', 'remove', 'delete an account, with its devices, keys and mail; its name stays taken'],
    ['free-name', 'freeName', 'let anybody register the name of a deleted or removed account'],
  ] as const) {
    admin
      .command(name)
      .description(description)
      .argument('<account>', 'its name')
      .action(async (account: string) =>
        (await import('./admin.js')).administer(action, account, admin.opts<AdminFlags>()),
      );
  }
}

export function addManagingCommands(program: Command): void {
  for (const add of [addDevices, addGroups, addBlocks, addAccount, addAdmin]) add(program);
}
