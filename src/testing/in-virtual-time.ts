import { warnOfUnknownOptions } from '../core/warnings.js';
import { type Duration, durationMs, offsetMs } from './duration.js';
import { argumentsOf, execute, type Test, type VirtualTimeOptions } from './run.js';
import type { RelayScript, ScriptedRelay } from './scripted/script.js';
import { scriptedRelay } from './scripted/scripted-relay.js';
import { type TimeTools, withTimeTools } from './time-tools.js';

/** What {@link inVirtualTime} gives to a test. */
export interface VirtualTime extends TimeTools {
  readonly scriptRelay: (script?: RelayScript) => ScriptedRelay;
  /** The mailbox's wall clock, in epoch milliseconds. It starts on 1 January 2030. */
  readonly wallNow: () => number;
  /** Moves that clock alone, forwards or, as with `'-1h'`, back. */
  readonly jumpWallClock: (by: Duration) => void;
  /** Freezes the mailbox and its network. What falls due meanwhile happens at the end, late. */
  readonly suspend: (duration: Duration) => void;
}

/**
 * Runs a test on a virtual clock, under which promises and RxJS timers work. Return or await the result: it rejects if
 * an expectation is not met, or if the test leaves a timer, a socket or a request behind.
 */
export function inVirtualTime<T>(test: (tools: VirtualTime) => T | Promise<T>): Promise<T>;
export function inVirtualTime<T>(options: VirtualTimeOptions, test: (tools: VirtualTime) => T | Promise<T>): Promise<T>;
export async function inVirtualTime<T>(
  first: VirtualTimeOptions | Test<VirtualTime, T>,
  second?: Test<VirtualTime, T>,
): Promise<T> {
  const [options, test] = argumentsOf(first, second);
  warnOfUnknownOptions('inVirtualTime', options, ['seed', 'random', 'until', 'timeout', 'ioTimeout']);
  return execute(options, (run) => {
    const mailbox = run.machine('the code under test');
    return withTimeTools(run, (tools) =>
      test({
        ...tools,
        scheduler: mailbox.scheduler,
        random: mailbox.random,
        wallNow: mailbox.wallNow,
        jumpWallClock(by) {
          mailbox.jumpWallClock(offsetMs(by));
          run.cause('date jumps');
        },
        suspend(duration) {
          mailbox.suspend(durationMs(duration));
          run.cause('suspend');
        },
        scriptRelay: (script = {}) => scriptedRelay(run, mailbox, script),
      }),
    );
  });
}
