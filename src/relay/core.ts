import { merge } from 'rxjs';
import { hasCode } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { CLOSE_CODES, SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX } from '../wire/frames.js';
import { manageAccounts } from './accounts.js';
import { guarded, type PartStorage } from './attachments/port.js';
import { createVouch } from './auth/assertions.js';
import { authenticate } from './auth/credentials.js';
import { loadSecrets } from './auth/secrets.js';
import { startClock } from './clock.js';
import type { Context } from './context.js';
import type { Handshake, RelayAccounts, RelayCore, RelaySocket, RelaySocketListener } from './contract.js';
import { recordSharing } from './presence/sharing.js';
import { serveWatches } from './presence/watches.js';
import { createRates } from './rates.js';
import { failure, refusal, shuttingDown } from './responses.js';
import { dropKeysIfRestored } from './restore.js';
import { createRouter } from './router.js';
import { accountRoutes } from './routes/accounts.js';
import { attachmentRoutes } from './routes/attachments.js';
import { authRoutes } from './routes/auth.js';
import { deviceRoutes } from './routes/devices.js';
import { groupChangeRoute } from './routes/group-changes.js';
import { groupRoutes } from './routes/groups.js';
import type { Handlers } from './routes/handlers.js';
import { keyRoutes } from './routes/keys.js';
import { mailboxRoutes } from './routes/mailbox.js';
import { postRoutes } from './routes/posts.js';
import { registrationRoute } from './routes/registration.js';
import { sharedPostRoute } from './routes/shared-post.js';
import { type RelaySettings, resolveSettings } from './settings.js';
import { createHub } from './socket/hub.js';
import type { RelayStorage } from './storage/port.js';
import { sweeping } from './sweeper.js';
import { waking } from './wake/waking.js';

export interface RelayCoreOptions {
  readonly storage: RelayStorage;
  readonly parts?: PartStorage;
  readonly runtime: Runtime;
  readonly settings?: RelaySettings;
  readonly count?: Context['count'];
}

async function createContext({ storage, parts, runtime, settings, count }: RelayCoreOptions): Promise<Context> {
  const held: Context['storage'] = {
    events$: storage.events$,
    all: (statement, ...params) => runtime.hold(storage.all(statement, ...params)),
    write: (work) => runtime.hold(storage.write(work)),
  };
  return {
    storage: held,
    parts: parts && guarded(parts, runtime),
    runtime,
    settings: resolveSettings(settings),
    secrets: await loadSecrets(held),
    clock: await startClock(held, runtime),
    count: count ?? (() => undefined),
  };
}

async function createHandlers(context: Context, accounts: RelayAccounts): Promise<Handlers> {
  return {
    ...registrationRoute(context, await createVouch(context)),
    ...authRoutes(context),
    ...mailboxRoutes(context),
    ...postRoutes(context),
    ...sharedPostRoute(context),
    ...keyRoutes(context),
    ...deviceRoutes(context),
    ...accountRoutes(context, accounts),
    ...groupChangeRoute(context),
    ...groupRoutes(context),
    ...attachmentRoutes(context),
  };
}

/** A browser cannot see the status of a refused handshake, so a final reason travels as a close code. */
function turnAway(socket: RelaySocket, code: number): RelaySocketListener {
  socket.close(code);
  return { received: () => undefined, closed: () => undefined };
}

const closingWith = (code: number): Handshake => ({ attach: (socket) => turnAway(socket, code) });

export async function createRelayCore(options: RelayCoreOptions): Promise<RelayCore> {
  const context = await createContext(options);
  await dropKeysIfRestored(context, options.storage.copyId);
  const { logger, wakeWebhook } = context.settings;
  const spend = createRates(context);
  const accounts = manageAccounts(context);
  const route = createRouter(context, await createHandlers(context, accounts), spend);
  const hub = createHub(context, spend);
  const presence = [recordSharing(context, hub), serveWatches(context, hub)];
  const chores = merge(context.clock.inStep$, sweeping(context)).subscribe();
  const wakes = wakeWebhook && waking(context, hub, wakeWebhook).subscribe();

  async function handshake(protocols: readonly string[], address: string): Promise<Handshake> {
    spend('addressRequestsPerMinute', { address });
    if (!protocols.includes(SUBPROTOCOL)) return closingWith(CLOSE_CODES.upgradeRequired);
    const offered = protocols.find((protocol) => protocol.startsWith(TOKEN_SUBPROTOCOL_PREFIX));
    const { mailbox, accountId } = await authenticate(context, offered?.slice(TOKEN_SUBPROTOCOL_PREFIX.length));
    spend('deviceRequestsPerMinute', { address, mailbox });
    return {
      attach: (socket) =>
        chores.closed
          ? turnAway(socket, CLOSE_CODES.shuttingDown)
          : hub.attach({ mailbox, accountId, address }, socket),
    };
  }

  return {
    accounts,
    handle: async (request) =>
      chores.closed ? refusal(shuttingDown()) : route(request).catch((error: unknown) => failure(error, logger)),
    handshake: async (protocols, address) =>
      chores.closed
        ? { refusal: refusal(shuttingDown()) }
        : handshake(protocols, address).catch((error: unknown) =>
            hasCode(error, 'DEVICE_REVOKED') ? closingWith(CLOSE_CODES.revoked) : { refusal: failure(error, logger) },
          ),
    async close() {
      chores.unsubscribe();
      // The sockets go first, so that their devices are recorded as offline.
      const closing = hub.close();
      wakes?.unsubscribe();
      await Promise.all([closing, ...presence.map((stop) => stop())]);
    },
  };
}
