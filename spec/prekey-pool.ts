import { platformOverrides } from '../src/testing/world/platform-overrides.js';

/** Making 100 prekeys is most of the cost of a new client, and few tests spend more than two or three. */
const SMALL_POOL = 10;

/** Mocha loads this (.mocharc.json), so that the clients of `inWorld` get a small pool. */
export const mochaHooks = {
  beforeEach: () => void (platformOverrides.oneTimeKeys = SMALL_POOL),
};

/** Call this in a `describe` whose subject is the prekeys, to give its clients the pool that users get. */
export const useFullPreKeyPool = () => beforeEach(() => void delete platformOverrides.oneTimeKeys);
