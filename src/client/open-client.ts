import { SealstreamError } from '../core/errors.js';
import { systemRuntime } from '../core/runtime.js';
import { Certificates } from '../crypto/certificates.js';
import { localDevice } from '../crypto/local-device.js';
import { onThreads } from '../crypto/offload/threads.js';
import type { Enrolment } from '../store/settings.js';
import type { Sql } from '../store/sql.js';
import { openStore } from '../store/store.js';
import { type Tables, tablesOf } from '../store/tables.js';
import { transactions } from '../store/transactions.js';
import { nodeNetwork } from '../transport/node-network.js';
import { Activity } from './activity.js';
import type { Client } from './api.js';
import { assemble, postalOf } from './assemble.js';
import { Clock } from './clock.js';
import { Facts } from './context.js';
import { settleIn } from './devices.js';
import { enrol } from './enrol.js';
import { faultReporter } from './faults.js';
import { ONE_TIME_KEYS } from './limits.js';
import { operations } from './operations.js';
import { type ClientOptions, type Config, readOptions } from './options.js';
import { canSeal } from './outbox/addressing.js';
import { type Host, relayLink } from './relay/relay-link.js';
import { purge } from './upkeep.js';

async function open(config: Config, host: Host, sql: Sql, activity: Activity): Promise<Client> {
  const { runtime, network, offload, oneTimeKeys = ONE_TIME_KEYS } = host;
  const store = transactions(sql, runtime);
  const peek = (): Tables => tablesOf(sql);
  const link = relayLink(config, host, activity, () => peek().settings.get('enrolment') as Enrolment);
  const write = <T>(work: (tables: Tables) => T): Promise<T> => store.run(() => work(peek()));
  const call = { signal: activity.signal };
  const enrolled = await enrol({ config, runtime, oneTimeKeys, relay: link.calls, call, write });

  const { self } = enrolled;
  const local = localDevice(self);
  const clock = new Clock(runtime, peek().settings.get('relayTime') ?? 0);
  const faults = faultReporter(config.logger, runtime);
  const postal = postalOf({
    ...{ self, config, runtime, clock, local, offload, oneTimeKeys, peek },
    facts: new Facts(),
    certificates: new Certificates(self.trustRoot),
    relay: link.calls,
    pull: link.pull,
    call: () => ({ accountId: self.accountId, deviceId: self.deviceId, signal: activity.signal }),
    transact: operations(sql, store, local, clock),
    report: faults.report,
    client: (): Client => client,
  });
  if (config.sealedSender === 'required' && !canSeal(postal)) {
    throw new SealstreamError(
      'UNSUPPORTED',
      "`sealedSender` is 'required', but the relay does not offer sealed sender",
    );
  }
  if (self.linkId !== undefined) await settleIn(postal, enrolled.link?.groups ?? []);
  await purge(postal).catch(faults.report);

  const resources = {
    activity,
    faults,
    link,
    committed$: store.committed$,
    dropConnections: () => network.release(),
    closeStore: () => sql.close(),
  };
  const { client, start } = assemble(postal, resources);
  // Every hook and event waits for the store or the network first, and so for a later task than this one.
  start();
  return client;
}

/** `createClient`, on any clock and network. */
export async function openClient(options: ClientOptions, host: Host): Promise<Client> {
  const config = readOptions(options);
  const sql = openStore(config.store);
  const activity = new Activity();
  try {
    return await open(config, host, sql, activity);
  } catch (error) {
    activity.end();
    host.network.release();
    sql.close();
    throw error;
  }
}

/**
 * Opens one device of an account. An empty store registers the account with the Relay. A used store resumes, with no
 * need of the network. Call `close()` when you are done, since a running client keeps its process alive.
 */
export function createClient(options: ClientOptions): Promise<Client> {
  return openClient(options, { runtime: systemRuntime, network: nodeNetwork(), offload: onThreads });
}
