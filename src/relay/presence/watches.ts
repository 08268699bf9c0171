import { Subscription } from 'rxjs';
import { SECOND_MS } from '../../core/durations.js';
import { WATCHES_PER_FRAME } from '../../wire/limits.js';
import { type Presence, type PresenceRequest, UNKNOWN_PRESENCE } from '../../wire/presence.js';
import type { Context } from '../context.js';
import type { Hub, Seat } from '../socket/hub.js';
import { RECONNECT } from '../socket/session.js';
import { dueSet } from './due-set.js';
import { hashOfSecret, readPresence, type SharedPresence } from './states.js';

/** How long a socket that is behind with its reading waits for news. */
const CONGESTED_RETRY_MS = SECOND_MS;

interface Watch {
  readonly secretHash: string;
  told?: Presence;
}

/** An account that sockets of this node watch. */
interface Watched {
  readonly accountId: string;
  readonly watches: Map<Seat, Watch>;
  /** Looks at the account again. */
  timer?: Subscription;
}

interface News {
  readonly watched: Watched;
  readonly watch: Watch;
  readonly presence: Presence;
}

/** A wrong secret is told nothing of a change, not even that there was one. */
function newsOf(watched: Watched, watch: Watch, shared: SharedPresence | undefined): News | undefined {
  const presence = shared?.secretHash === watch.secretHash ? shared.presence : UNKNOWN_PRESENCE;
  const isKnown = watch.told?.state === presence.state && watch.told.lastSeenAt === presence.lastSeenAt;
  return isKnown ? undefined : { watched, watch, presence };
}

/** Tells the sockets of this node about the accounts that they watch. Gives the way to stop, once those have ended. */
export function serveWatches(context: Context, hub: Hub): () => Promise<void> {
  const { storage, runtime, settings } = context;
  const byAccount = new Map<string, Watched>();
  const bySeat = new Map<Seat, Set<Watched>>();
  // A batch is no larger than a frame, so a socket gets one frame for each.
  const stale = dueSet(context, WATCHES_PER_FRAME, refresh);

  function lookAgainIn(watched: Watched, waitMs: number): void {
    watched.timer?.unsubscribe();
    const isDue = waitMs > 0 && watched.watches.size > 0;
    watched.timer = isDue ? runtime.scheduler.schedule(() => stale.add(watched), waitMs) : undefined;
  }

  function tell({ session }: Seat, news: readonly News[]): void {
    const accounts = news.map(({ watched, presence }) => ({ accountId: watched.accountId, ...presence }));
    if (session.report([{ type: 'presence', accounts }]))
      news.forEach(({ watch, presence }) => (watch.told = presence));
    else news.forEach(({ watched }) => lookAgainIn(watched, CONGESTED_RETRY_MS));
  }

  async function refresh(batch: readonly Watched[]): Promise<void> {
    const accountIds = batch.map(({ accountId }) => accountId);
    const states = await readPresence(context, accountIds);
    const newsBySeat = new Map<Seat, News[]>();
    for (const watched of batch) {
      const shared = states.get(watched.accountId);
      lookAgainIn(watched, shared?.onlineForMs ?? 0);
      for (const [seat, watch] of watched.watches) {
        const news = newsOf(watched, watch, shared);
        if (news && !newsBySeat.get(seat)?.push(news)) newsBySeat.set(seat, [news]);
      }
    }
    newsBySeat.forEach((news, seat) => tell(seat, news));
  }

  function unwatch(seat: Seat, watched: Watched | undefined): void {
    if (!watched || !bySeat.get(seat)?.delete(watched)) return;
    watched.watches.delete(seat);
    if (watched.watches.size > 0) return;
    watched.timer?.unsubscribe();
    byAccount.delete(watched.accountId);
  }

  function change(seat: Seat, { add, remove }: PresenceRequest & { type: 'watch' }): void {
    const limit = settings.limits.deviceWatches;
    const own = bySeat.get(seat) ?? new Set();
    const refused: string[] = [];
    bySeat.set(seat, own);
    for (const accountId of remove) unwatch(seat, byAccount.get(accountId));
    for (const { accountId, secret } of add) {
      const watched = byAccount.get(accountId) ?? { accountId, watches: new Map<Seat, Watch>() };
      if (own.size >= limit && !own.has(watched)) {
        refused.push(accountId);
        continue;
      }
      byAccount.set(accountId, watched);
      own.add(watched);
      watched.watches.set(seat, { secretHash: hashOfSecret(secret), told: undefined });
      stale.add(watched);
    }
    // The next socket asks again, and is refused then.
    if (refused.length > 0 && !seat.session.report([{ type: 'watches-refused', accountIds: refused, limit }]))
      seat.session.end(RECONNECT);
  }

  const listening = new Subscription();
  listening.add(
    hub.presenceRequests$.subscribe(({ seat, request }) => request.type === 'watch' && change(seat, request)),
  );
  listening.add(
    hub.changes$.subscribe(({ seat, isConnected }) => {
      if (isConnected) return;
      bySeat.get(seat)?.forEach((watched) => unwatch(seat, watched));
      bySeat.delete(seat);
    }),
  );
  listening.add(
    storage.events$.subscribe((event) => {
      if (event.type === 'eventsMissed') byAccount.forEach((watched) => stale.add(watched));
      if (event.type === 'presenceChanged')
        event.accountIds.flatMap((id) => byAccount.get(id) ?? []).forEach(stale.add);
    }),
  );
  return () => (listening.unsubscribe(), stale.close());
}
