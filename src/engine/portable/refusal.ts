import { SealstreamError } from '../../core/errors.js';

/** Refuses the input unless `condition` holds. */
export function check(condition: unknown, reason: string): asserts condition {
  if (!condition) throw new Error(reason);
}

/**
 * Checks and libraries refuse their input by throwing, and this turns the error into a verdict. A `SealstreamError`
 * blames the platform and not the input, so it is thrown on: a good message must not be discarded for it.
 */
export function refused(error: unknown): undefined {
  if (error instanceof SealstreamError) throw error;
  return undefined;
}

export function unlessRefused<T>(run: () => T): T | undefined {
  try {
    return run();
  } catch (error) {
    return refused(error);
  }
}

/** Refuses the input if a part that the next step needs is missing. */
export function present<T>(part: T | undefined, name = 'A part of a record'): T {
  if (part === undefined) throw new Error(`${name} is missing`);
  return part;
}
