import { expect } from 'chai';

/** The message with which a run fails. */
export const failureOf = (run: Promise<unknown>): Promise<string> =>
  run.then(
    () => expect.fail('The run passed'),
    (error) => error.message,
  );
