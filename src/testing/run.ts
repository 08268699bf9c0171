import { Subscription } from 'rxjs';
import { invalidArgument } from '../core/errors.js';
import { withAmbient } from './ambient.js';
import { Clock } from './clock.js';
import { causes } from './diagram-feed.js';
import { type Duration, durationMs, formatDuration } from './duration.js';
import { createMachine, type Machine } from './machine.js';
import { seededRandom } from './random.js';
import { type RealWork, realWork } from './real-work.js';

const LEAKS_SHOWN = 10;
const MAX_STEPS = 10_000_000;
const MAX_STEPS_PER_INSTANT = 500_000;

/** How a test runs in virtual time. */
export interface VirtualTimeOptions {
  /** Decides all that is random in the run. Default 1. */
  seed?: number;
  /** Replaces the seeded jitter of waits: `() => 0` gives the low end of each, and `() => 1` the high end. */
  random?: () => number;
  /** When expectations stop watching, counted from the start. By default, 5 minutes after the last expected event. */
  until?: Duration;
  /** How much virtual time may pass by itself while the test awaits something. Default `'2d'`. */
  timeout?: Duration;
  /** How much real time a socket or a child process gets to answer, before it is taken to hang. Default `'10s'`. */
  ioTimeout?: Duration;
}

/** The state of one test, shared by the parts of the harness. */
export interface Run {
  readonly options: VirtualTimeOptions;
  readonly seed: number;
  readonly clock: Clock;
  readonly real: RealWork;
  /** The machine of the test's own code. */
  readonly home: Machine;
  /** The subscriptions that the harness made, and ends when the watching does. */
  readonly watching: Subscription;
  readonly cleanUps: (() => Promise<void>)[];
  /** Each names what is still open after the clean-up. */
  readonly leakChecks: (() => string[])[];
  readonly machine: (name: string) => Machine;
  readonly advance: (ms: number) => Promise<void>;
  readonly fail: (error: unknown) => void;
  /** Tells the diagrams what the test has just made happen. */
  readonly cause: (text: string) => void;
  /** Fires timers until `work` settles. */
  readonly drive: <T>(work: () => T | Promise<T>, what: string) => Promise<T>;
}

export type Test<Tools, Result> = (tools: Tools) => Result | Promise<Result>;

export function argumentsOf<Options, Tools, Result>(
  first: Options | Test<Tools, Result>,
  second: Test<Tools, Result> | undefined,
): [Partial<Options>, Test<Tools, Result>] {
  const [options, test] = second ? [first as Options, second] : [{}, first as Test<Tools, Result>];
  if (typeof test !== 'function') throw invalidArgument('Give a test function, after the options if there are any');
  return [options, test];
}

function createRun(options: VirtualTimeOptions): Run {
  const { seed = 1, random } = options;
  if (!Number.isSafeInteger(seed)) throw invalidArgument('seed must be an integer');
  const timeoutMs = durationMs(options.timeout ?? '2d');
  const clock = new Clock();
  const real = realWork(durationMs(options.ioTimeout ?? '10s'));
  const leakChecks: Run['leakChecks'] = [];
  const failures: unknown[] = [];
  const fail = (error: unknown): void => void failures.push(error);
  let machines = 0;
  let askedUntil = 0;

  function machine(name: string): Machine {
    const ordinal = machines++;
    const jitter = random ?? seededRandom(seed, `${ordinal} ${name}`);
    const made = createMachine({ name, ordinal, clock, random: jitter, hold: real.hold, fail });
    leakChecks.push(made.leaks);
    return made;
  }

  async function drive<T>(work: () => T | Promise<T>, what: string): Promise<T> {
    let isSettled = false;
    const result = (async () => work())().finally(() => (isSettled = true));
    result.catch(() => undefined);
    askedUntil = Math.max(askedUntil, clock.now);
    for (let stepsThisInstant = 0; ; stepsThisInstant++) {
      await real.settle();
      if (failures.length > 0) throw failures.splice(0)[0];
      if (isSettled) return result;
      const { nextAt } = clock;
      if (nextAt === undefined) throw new Error(`${what} waits for something that cannot happen: no timer is left.`);
      if (nextAt > askedUntil + timeoutMs) {
        throw new Error(`${what} is still waiting after ${formatDuration(timeoutMs)}. See the option timeout.`);
      }
      if (nextAt > clock.now) stepsThisInstant = 0;
      if (stepsThisInstant > MAX_STEPS_PER_INSTANT || clock.steps > MAX_STEPS) {
        throw new Error(`${what} seems to loop for ever: ${clock.steps} timers have fired.`);
      }
      clock.step();
    }
  }

  function advance(ms: number): Promise<void> {
    askedUntil = Math.max(askedUntil, clock.now + ms);
    return new Promise((resolve) => clock.set(ms, 0, resolve, 'last'));
  }

  const watching = new Subscription();
  return {
    options,
    seed,
    clock,
    real,
    home: machine('the test'),
    watching,
    cleanUps: [],
    leakChecks,
    machine,
    advance,
    fail,
    cause: (text) => causes.publish({ at: clock.now, text }),
    drive,
  };
}

/** Keeps the error itself, so that a runner still shows its diff and its stack. */
function withSeed(error: unknown, { seed, clock }: Run): unknown {
  const note = `\n(seed ${seed}, at ${formatDuration(clock.now)} of virtual time)`;
  if (!(error instanceof Error)) return new Error(`${String(error)}${note}`, { cause: error });
  const { message, stack } = error;
  Reflect.set(error, 'message', message + note);
  if (message !== '' && stack) Reflect.set(error, 'stack', stack.split(message).join(message + note));
  return error;
}

function failOnLeaks(run: Run): void {
  const leaks = run.leakChecks.flatMap((check) => check());
  if (leaks.length > 0) throw new Error(['The test left behind:', ...leaks.slice(0, LEAKS_SHOWN)].join('\n  - '));
}

/** Runs `test`, then the clean-up whatever happened, and then looks for leaks. The first failure is the one thrown. */
export async function execute<T>(options: VirtualTimeOptions, test: (run: Run) => Promise<T>): Promise<T> {
  const run = createRun(options);
  const explain = (error: unknown): never => {
    throw withSeed(error, run);
  };
  const cleanUp = async (): Promise<void> => {
    run.watching.unsubscribe();
    for (const step of run.cleanUps) await step();
    await run.advance(0);
    failOnLeaks(run);
  };
  return withAmbient({ ...run.real, scheduler: run.home.scheduler, wallNow: run.home.wallNow }, async () => {
    const tested = test(run).catch(explain);
    await Promise.allSettled([tested]);
    const cleaned = run.drive(cleanUp, 'The clean-up').catch(explain);
    await Promise.allSettled([cleaned]);
    const [result] = await Promise.all([tested, cleaned]);
    return result;
  }).finally(run.real.dispose);
}
