import { DAY_MS, MINUTE_MS } from '../../core/durations.js';
import { accountName } from '../../wire/account-name.js';
import { durationMs, offsetMs } from '../duration.js';
import type { Run } from '../run.js';
import type { TimeTools } from '../time-tools.js';
import type { Target, World, WorldOptions } from './api.js';
import { createClients } from './clients.js';
import type { Connection, Endpoint } from './endpoint.js';
import { createInterceptors } from './interceptors.js';
import { randomFaults } from './random-faults.js';
import { hostRelay } from './relay-host.js';

/** Long enough to reconnect, and for a few retries. */
const AWAKE_EACH_DAY_MS = 2 * MINUTE_MS;

export async function createWorld(run: Run, options: WorldOptions): Promise<Omit<World, keyof TimeTools>> {
  const outages = new Set<(endpoint: Endpoint) => boolean>();
  const isOffline = (endpoint: Endpoint): boolean => [...outages].some((covers) => covers(endpoint));
  const interceptors = createInterceptors(run, pick);
  const latencyMs = durationMs(options.latency ?? 0);
  const relay = hostRelay(run, options.relay);
  const clients = createClients(run, {
    latencyMs,
    interceptors,
    isOffline,
    relayFor: (endpoint) => (isOffline(endpoint) ? undefined : relay.current()),
    fail: run.fail,
  });
  run.cleanUps.push(clients.closeAll, relay.close);
  await relay.start();

  function pick(target: Target): (endpoint: Endpoint) => boolean {
    if (typeof target === 'string') {
      const account = accountName(target);
      return ({ device }) => device.account === account;
    }
    const { device } = clients.lifeOf(target);
    return (endpoint) => endpoint.device === device;
  }

  const connectionsOf = (target: Target): Connection[] =>
    clients.lives.filter(pick(target)).flatMap(({ connections }) => [...connections]);

  return {
    client: clients.client,
    restart: clients.restart,
    crash: (client) => clients.lifeOf(client).crash(),
    restartRelay: relay.restart,
    accounts: relay.accounts,
    intercept: interceptors.intercept,
    traffic: interceptors.traffic,
    randomFaults: randomFaults(run, interceptors.intercept),
    offline(target, duration) {
      const covers = pick(target);
      const end = (): void => void outages.delete(covers);
      if (duration !== undefined) run.clock.set(durationMs(duration), 0, end);
      outages.add(covers);
      run.cause(`${typeof target === 'string' ? target : target.account} offline`);
      connectionsOf(target).forEach((connection) => connection.cut());
      return end;
    },
    halfOpen: (target) => connectionsOf(target).forEach((connection) => connection.silence?.()),
    wallNow: run.home.wallNow,
    jumpWallClock(client, by) {
      const byMs = offsetMs(by);
      clients.lifeOf(client).device.wallOffsetMs += byMs;
      clients.lives.filter(pick(client)).forEach(({ machine }) => machine.jumpWallClock(byMs));
    },
    suspend: (client, duration) => clients.lifeOf(client).machine.suspend(durationMs(duration)),
    async fastForward(duration) {
      for (let leftMs = durationMs(duration); leftMs > 0; leftMs -= DAY_MS) {
        const dayMs = Math.min(leftMs, DAY_MS);
        await run.advance(0);
        for (const sleeper of [relay.current(), ...clients.lives]) sleeper?.machine.suspend(dayMs - AWAKE_EACH_DAY_MS);
        await run.advance(dayMs);
      }
    },
  };
}
