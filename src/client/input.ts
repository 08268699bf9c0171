import { invalidArgument } from '../core/errors.js';
import { quoted } from '../wire/hidden-characters.js';

/** Gives what a value must be, if it is not. */
type Rule = (value: unknown) => string | undefined;

export type FieldRules<T> = Readonly<Record<keyof T, Rule>>;

const rule =
  (expected: string, holds: (value: unknown) => boolean): Rule =>
  (value) =>
    holds(value) ? undefined : expected;

const at = (value: unknown, path: string): unknown =>
  path.split('.').reduce((parent, key) => (parent as Record<string, unknown> | undefined)?.[key], value);

export const is = {
  anything: rule('', () => true),
  string: rule('a string', (value) => typeof value === 'string'),
  boolean: rule('true or false', (value) => typeof value === 'boolean'),
  callable: rule('a function', (value) => typeof value === 'function'),
  list: rule('an array', Array.isArray),
  text: (min: number, max: number): Rule =>
    rule(
      `a string of ${min} to ${max} characters`,
      (value) => typeof value === 'string' && value.length >= min && value.length <= max,
    ),
  integerUpTo: (max: number): Rule =>
    rule(
      `a whole number from 1 to ${max}`,
      (value) => typeof value === 'number' && Number.isInteger(value) && value >= 1 && value <= max,
    ),
  oneOf: (...choices: string[]): Rule =>
    rule(`one of ${choices.map((choice) => `'${choice}'`).join(', ')}`, (value) => choices.includes(value as string)),
  objectWith: (...methods: string[]): Rule =>
    rule(`an object with the methods ${methods.join(', ')}`, (value) =>
      methods.every((path) => typeof at(value, path) === 'function'),
    ),
};

export function check(name: string, value: unknown, holds: Rule): void {
  const expected = holds(value);
  if (expected) throw invalidArgument(`\`${name}\` must be ${expected}`);
}

/** Checks the fields that are set. An unknown name is refused, since a misspelt option would be silently ignored. */
export function checkFields<T>(kind: string, fields: T, rules: FieldRules<T>): void {
  if (typeof fields !== 'object' || fields === null || Array.isArray(fields))
    throw invalidArgument(`The ${kind}s must be an object`);
  for (const [name, value] of Object.entries(fields)) {
    if (!Object.hasOwn(rules, name)) {
      throw invalidArgument(`Unknown ${kind} ${quoted(name)}. The ${kind}s are: ${Object.keys(rules).join(', ')}`);
    }
    if (value !== undefined) check(name, value, rules[name as keyof T]);
  }
}
