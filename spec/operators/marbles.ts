import { expect } from 'chai';
import { type RunHelpers, TestScheduler } from 'rxjs/testing';

/** The operators need nothing of our harness: they run under RxJS's own. */
export const marbles = (test: (helpers: RunHelpers) => void) => () =>
  new TestScheduler((actual, expected) => expect(actual).to.deep.equal(expected)).run(test);
