import { warnOfUnknownOptions } from '../core/warnings.js';
import { argumentsOf, execute, type Test } from './run.js';
import { withTimeTools } from './time-tools.js';
import type { World, WorldOptions } from './world/api.js';
import { createWorld } from './world/create-world.js';

/**
 * Runs a test among real clients and a real Relay, on a virtual clock and network. Return or await the result: it
 * rejects if an expectation is not met, or if a timer, a socket or a request outlives the clients.
 */
export function inWorld<T>(test: (world: World) => T | Promise<T>): Promise<T>;
export function inWorld<T>(options: WorldOptions, test: (world: World) => T | Promise<T>): Promise<T>;
export async function inWorld<T>(first: WorldOptions | Test<World, T>, second?: Test<World, T>): Promise<T> {
  const [options, test] = argumentsOf(first, second);
  warnOfUnknownOptions('inWorld', options, ['seed', 'random', 'until', 'timeout', 'ioTimeout', 'relay', 'latency']);
  return execute(options, (run) =>
    withTimeTools(run, async (tools) => test({ ...tools, ...(await createWorld(run, options)) })),
  );
}
