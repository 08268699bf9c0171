import { fromBase64 } from '../core/bytes.js';
import { SealstreamError } from '../core/errors.js';
import { Envelopes } from '../protocol/envelopes.js';
import { eraseStore } from '../store/erase.js';
import { guardedFiles } from '../store/files.js';
import { type Enrolment, Settings } from '../store/settings.js';
import { type OpenStore, openStore } from '../store/store.js';
import { Activity } from './activity.js';
import type { Messenger } from './api.js';
import { assemble } from './assemble.js';
import { clientStore } from './client-store.js';
import { Clock } from './clock.js';
import { type Core, Events } from './core.js';
import { accountDeleted } from './deletion.js';
import { enrol } from './enrol.js';
import { faultReporter } from './faults.js';
import { HookRunner } from './hooks.js';
import { keyOperations } from './key-operations.js';
import { ONE_TIME_KEYS } from './limits.js';
import { type ClientOptions, type Config, readOptions } from './options.js';
import { canSeal } from './outbox/routes.js';
import type { Platform } from './platform.js';
import { relayLink } from './relay/relay-link.js';

async function open(config: Config, platform: Platform, sql: OpenStore, activity: Activity): Promise<Messenger> {
  const { runtime, engine, network, online$, hookTracker, oneTimeKeys = ONE_TIME_KEYS } = platform;
  const nextTurn = (): Promise<void> => runtime.hold(platform.nextTurn());
  const settings = new Settings(sql);
  const files = guardedFiles(sql.files, runtime);
  if (settings.get('deletion') === 'accepted') {
    await eraseStore(sql, files);
    throw accountDeleted();
  }
  const clock = new Clock(runtime, settings.get('relayTime') ?? 0);
  const store = clientStore(sql, clock, nextTurn);
  const link = relayLink(config, platform, activity, () => settings.get('enrolment') as Enrolment);
  const base = {
    config,
    runtime,
    engine,
    clock,
    store,
    nextTurn,
    oneTimeKeys,
    relay: link.calls,
    events: new Events(),
  };
  const { self, link: joinedBy } = await enrol({
    ...base,
    oneTimeKeys: platform.firstOneTimeKeys ?? oneTimeKeys,
    call: { signal: activity.signal },
  });

  const { accountId, deviceId, registrationId } = self;
  const local = { accountId, deviceId, registrationId, identityPrivateKey: fromBase64(self.identityPrivateKey) };
  const faults = faultReporter(config.logger, runtime);
  const core: Core = {
    ...base,
    self,
    files,
    withKeys: keyOperations(base, local),
    envelopes: new Envelopes(engine, local, self.trustRoot),
    hooks: new HookRunner(base, hookTracker, () => client),
    call: () => ({ accountId, deviceId, signal: activity.signal }),
    report: faults.report,
  };
  if (config.sealedSender === 'required' && !canSeal(core))
    throw new SealstreamError(
      'UNSUPPORTED',
      "`sealedSender` is 'required', but the relay does not offer sealed sender",
    );

  const { client, start } = assemble(core, {
    activity,
    faults,
    link,
    network,
    online$,
    tidyStore: () => sql.tidy(),
    eraseStore: () => eraseStore(sql, files),
    closeStore: () => sql.close(),
  });
  await start(joinedBy);
  return client;
}

/** `createClient`, on any platform. */
export async function openClient(options: ClientOptions, platform: Platform): Promise<Messenger> {
  return openWithConfig(readOptions(options), platform);
}

export async function openWithConfig(config: Config, platform: Platform): Promise<Messenger> {
  const sql = openStore(config.store);
  const activity = new Activity();
  try {
    return await open(config, platform, sql, activity);
  } catch (error) {
    activity.end();
    platform.network.release();
    sql.close();
    throw error;
  }
}
