import { channel } from 'node:diagnostics_channel';

// The generator of docs/timing/ listens here. With no listener, publishing does nothing.

/** The lanes of each run whose expectations were met. */
export const assertedLanes = channel('sealstream:testing:lanes');
/** What a test did to the code under test, as `{ at, text }`. */
export const causes = channel('sealstream:testing:causes');
