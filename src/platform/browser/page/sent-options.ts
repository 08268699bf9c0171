import type { FunctionPath, SentOptions } from '../messages.js';

type Fields = Record<string, unknown>;

/** A logger may be any object, with its methods anywhere on its prototypes. */
const LOG_LEVELS = ['debug', 'info', 'warn', 'error'];

const isFunction = ([, value]: [string, unknown]): boolean => typeof value === 'function';

function fieldsOf(option: string, value: unknown): [string, unknown][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [];
  return option === 'logger' ? LOG_LEVELS.map((level) => [level, (value as Fields)[level]]) : Object.entries(value);
}

/** Takes out each function that is an option, or a field of one. The worker checks the options, as Node would. */
export function splitOptions(options: object): SentOptions {
  const data: Fields = {};
  const functions: FunctionPath[] = [];
  for (const [option, value] of Object.entries(options) as [string, unknown][]) {
    const fields = fieldsOf(option, value);
    if (typeof value === 'function') functions.push([option]);
    else if (!fields.some(isFunction)) data[option] = value instanceof URL ? value.href : value;
    else {
      data[option] = Object.fromEntries(fields.filter((field) => !isFunction(field)));
      functions.push(...fields.filter(isFunction).map(([method]): FunctionPath => [option, method]));
    }
  }
  return { data, functions };
}

export function callOption(options: object, [option, method]: FunctionPath, args: readonly unknown[]): unknown {
  const owner = (method === undefined ? options : (options as Fields)[option]) as Fields;
  return Reflect.apply(owner[method ?? option] as () => unknown, owner, args);
}
