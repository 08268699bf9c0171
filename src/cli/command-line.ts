import type { Command } from 'commander';
import { quoted } from '../wire/hidden-characters.js';

const AS_TEXT = 'If it belongs to the message, put -- before the first word of the message, and every flag before that';
const NEGATIVE_NUMBER = /^-\d*\.?\d+(e[+-]?\d+)?$/;
/** What a word processor makes of one hyphen or two. */
const DASHES = /^[\u2010-\u2015\u2212]+-?/;

const isFlag = (argument: string): boolean => /^-./s.test(argument) && !NEGATIVE_NUMBER.test(argument);

interface GivenFlag {
  /** As typed, without its value. */
  readonly spelling: string;
  /** The long form, if the command has such a flag. */
  readonly name: string | undefined;
  readonly value: string | undefined;
  /** As in `-abob`. */
  readonly isJoined: boolean;
  readonly operandsBefore: number;
}

interface CommandLine {
  readonly flags: readonly GivenFlag[];
  /** Those that come before any `--`. */
  readonly operands: readonly string[];
  readonly hasDoubleHyphen: boolean;
}

/** Commander does not say where each flag stood, or how it was spelled. */
function read({ options }: Command, given: readonly string[]): CommandLine {
  const [flags, operands, rest] = [[] as GivenFlag[], [] as string[], [...given]];
  let argument: string | undefined;
  while ((argument = rest.shift()) !== undefined && argument !== '--') {
    if (!isFlag(argument)) {
      operands.push(argument);
      continue;
    }
    const [, long, assigned, short, joined] = /^(?:(--[^=]*)(?:=(.*))?|(-.)(.+)?)$/s.exec(argument) ?? [];
    const option = options.find((each) => (long ? each.long === long : each.short === short));
    const isNextItsValue = (assigned ?? joined) === undefined && option?.required === true;
    const value = isNextItsValue ? rest.shift() : (assigned ?? joined);
    if (isNextItsValue && value !== undefined && isFlag(value)) {
      throw new Error(`${argument} has no value. If its value is ${quoted(value)}, write ${option.long}=<value>`);
    }
    const isJoined = joined !== undefined;
    flags.push({ spelling: long ?? argument, name: option?.long, value, isJoined, operandsBefore: operands.length });
  }
  return { flags, operands, hasDoubleHyphen: argument === '--' };
}

/** Refuses a line of `send` on which a part of the message could be taken for a flag, or a flag for a part of it. */
function checkMessage({ options }: Command, { flags, operands, hasDoubleHyphen }: CommandLine): void {
  const names = options.flatMap(({ long, short }) => [long, short]).map((name) => name?.replace(/^-+/, ''));
  const refusal = (argument: string, problem: string): Error => new Error(`${quoted(argument)} ${problem}. ${AS_TEXT}`);

  for (const { spelling, name, isJoined, operandsBefore } of flags.filter((flag) => flag.operandsBefore > 0)) {
    if (/^(-h|--help)$/.test(spelling)) throw refusal(spelling, 'gives help only before the recipient');
    // Commander refuses the other long flags, and suggests what was meant.
    if (isJoined || (!name && !spelling.startsWith('--'))) throw refusal(spelling, 'is not a flag');
    if (operandsBefore > 1 && operandsBefore < operands.length) throw refusal(spelling, 'stands inside the message');
  }
  if (hasDoubleHyphen && operands.length > 1) throw refusal('--', 'would be left out of the message');
  if (operands.length === 2 && operands[1] === '-')
    throw refusal('-', 'does not mean standard input, as --file - does');
  const dashed = operands.find((word) => DASHES.test(word) && names.includes(word.replace(DASHES, '').split('=')[0]));
  if (dashed) throw refusal(dashed, 'looks like a flag, but has a dash for a hyphen');
}

/**
 * Refuses a command line that would do something else than it says. Where it may have named its account by accident,
 * this gives the reason for the doubt, which an account that is in use already dispels.
 */
export function checkCommandLine(command: Command, given: readonly string[]): string | undefined {
  const line = read(command, given);
  const isSend = command.name() === 'send';
  const hint = isSend ? `. ${AS_TEXT}` : '';
  if (isSend) checkMessage(command, line);
  for (const { name, value } of line.flags) {
    if (name && name !== '--attach' && line.flags.some((other) => other.name === name && other.value !== value))
      throw new Error(`${name} is given twice, with different values${hint}`);
  }

  const account = line.flags.find(({ name }) => name === '--account');
  if (account?.isJoined) return `${quoted(account.spelling)} reads as -a and a name. Write --account <name>`;
  const usual = process.env.SEALSTREAM_ACCOUNT;
  if (!isSend || !usual || account?.spelling !== '-a' || account.operandsBefore === 0 || account.value === usual)
    return;
  return `-a comes after the recipient, and overrules SEALSTREAM_ACCOUNT. If that is meant, write --account${hint}`;
}

/** Adds to commander's word on an unknown flag of `send`. */
export const withMessageHint = (message: string): string =>
  message.startsWith('unknown option') ? `${message.trim()}. ${AS_TEXT}` : message;
