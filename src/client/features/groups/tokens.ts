import { fromBase64, toBase64 } from '../../../core/bytes.js';
import { HOUR_MS } from '../../../core/durations.js';
import { hasCode, SealstreamError } from '../../../core/errors.js';
import { RecentMap } from '../../../core/recent-map.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Uses } from '../../core.js';

const REMEMBERED_GROUPS = 100;
const RENEWAL_MARGIN_MS = 2 * HOUR_MS;

/** The Relay's endorsement of each member of a group. */
export interface Endorsements {
  readonly expiresAt: number;
  covers(accountId: string): boolean;
  /** A group send token for exactly these accounts. */
  tokenFor(accountIds: readonly string[]): Promise<string>;
}

/** The endorsements for the groups that we send to, from which a token is made for each post. */
export class GroupTokens {
  readonly #held = new RecentMap<string, Endorsements>(REMEMBERED_GROUPS);
  readonly #fetching = new Map<string, Promise<Endorsements>>();

  constructor(private readonly deps: Uses<'self' | 'runtime' | 'engine' | 'clock' | 'events' | 'relay'>) {
    deps.events.groupChanged$.subscribe(({ groupId }) => this.forget(groupId));
  }

  held(groupId: string): Endorsements | undefined {
    const held = this.#held.get(groupId);
    return held && held.expiresAt - this.deps.clock.earliest() > RENEWAL_MARGIN_MS ? held : undefined;
  }

  async get(groupId: string, call: RelayCall): Promise<Endorsements> {
    const held = this.held(groupId);
    if (held) return held;
    const fetching =
      this.#fetching.get(groupId) ?? this.#fetch(groupId, call).finally(() => this.#fetching.delete(groupId));
    this.#fetching.set(groupId, fetching);
    return fetching;
  }

  readonly forMember = async (groupId: string, accountId: string, call: RelayCall): Promise<string | undefined> => {
    try {
      const endorsements = this.deps.relay.groups?.endorse && (await this.get(groupId, call));
      return endorsements?.covers(accountId) ? await endorsements.tokenFor([accountId]) : undefined;
    } catch (error) {
      if (hasCode(error, 'NOT_A_MEMBER', 'UNKNOWN_GROUP')) return undefined;
      throw error;
    }
  };

  forget(groupId: string): void {
    this.#held.delete(groupId);
  }

  async #fetch(groupId: string, call: RelayCall): Promise<Endorsements> {
    const { relay, runtime, engine, clock, self } = this.deps;
    const issued = await relay.groups?.endorse?.(groupId, call);
    if (!issued) throw new SealstreamError('UNSUPPORTED', 'The relay issues no group send tokens');
    const { members, time: now } = issued;
    clock.heard(now);
    const masterKey = fromBase64(issued.masterKey);
    const [response, publicParams] = [fromBase64(issued.endorsements), fromBase64(issued.publicParams)];
    const received = await runtime.hold(
      engine.receiveEndorsements({ response, masterKey, publicParams, members, ownAccountId: self.accountId, now }),
    );
    if (!received)
      throw new SealstreamError('INVALID_RESPONSE', "The Relay's group endorsements do not verify", {
        retryable: true,
      });

    const { expiresAt } = received;
    const byAccount = new Map(members.map((member, index) => [member, received.endorsements[index]]));
    const held: Endorsements = {
      expiresAt,
      covers: (accountId) => byAccount.has(accountId),
      async tokenFor(accountIds) {
        const endorsements = accountIds.flatMap((accountId) => byAccount.get(accountId) ?? []);
        return toBase64(await runtime.hold(engine.groupToken(masterKey, { endorsements, expiresAt })));
      },
    };
    this.#held.set(groupId, held);
    return held;
  }
}
