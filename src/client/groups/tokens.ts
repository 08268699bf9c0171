import { HOUR_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { RecentMap } from '../../core/recent-map.js';
import { type Endorsements, receiveEndorsements } from '../../crypto/group-tokens.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Context } from '../context.js';

const REMEMBERED_GROUPS = 100;
const RENEWAL_MARGIN_MS = 2 * HOUR_MS;

/** The Relay's endorsements for the groups that we send to, from which a token is made for each post. */
export class GroupTokens {
  readonly #held = new RecentMap<string, Endorsements>(REMEMBERED_GROUPS);
  readonly #fetching = new Map<string, Promise<Endorsements>>();

  constructor(private readonly context: Context) {
    context.facts.groupChanged$.subscribe(({ groupId }) => this.forget(groupId));
  }

  held(groupId: string): Endorsements | undefined {
    const endorsements = this.#held.get(groupId);
    return endorsements && endorsements.expiresAt - this.context.clock.earliest() > RENEWAL_MARGIN_MS
      ? endorsements
      : undefined;
  }

  async get(groupId: string, call: RelayCall): Promise<Endorsements> {
    const held = this.held(groupId);
    if (held) return held;
    const fetching =
      this.#fetching.get(groupId) ?? this.#fetch(groupId, call).finally(() => this.#fetching.delete(groupId));
    this.#fetching.set(groupId, fetching);
    return fetching;
  }

  forget(groupId: string): void {
    this.#held.delete(groupId);
  }

  async #fetch(groupId: string, call: RelayCall): Promise<Endorsements> {
    const { relay, runtime, self } = this.context;
    const issued = await relay.groups?.endorse?.(groupId, call);
    if (!issued) throw new SealstreamError('UNSUPPORTED', 'The relay issues no group send tokens');
    const endorsements = await runtime.hold(receiveEndorsements(issued, self.accountId, issued.publicParams));
    this.#held.set(groupId, endorsements);
    return endorsements;
  }
}
