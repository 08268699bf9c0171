import { Aci } from '@signalapp/libsignal-client';
import { SealstreamError } from '../core/errors.js';
import type { GroupEndorsements } from '../wire/groups.js';
import { fromBase64, toBase64 } from './bytes.js';

/** The Relay's endorsement of each member of a group. */
export interface Endorsements {
  readonly expiresAt: number;
  covers(accountId: string): boolean;
  /** A group send token for exactly these accounts. */
  tokenFor(accountIds: readonly string[]): string;
}

export async function receiveEndorsements(
  issued: GroupEndorsements,
  ownAccountId: string,
  publicParams: string,
): Promise<Endorsements> {
  // Loaded on first use: most clients never send to a group.
  const zk = await import('@signalapp/libsignal-client/dist/zkgroup/index.js');
  try {
    const params = zk.GroupSecretParams.deriveFromMasterKey(new zk.GroupMasterKey(fromBase64(issued.masterKey)));
    const response = new zk.GroupSendEndorsementsResponse(fromBase64(issued.endorsements));
    const expiration = response.getExpiration();
    const { endorsements } = response.receiveWithServiceIds(
      issued.members.map((member) => Aci.fromUuid(member)),
      Aci.fromUuid(ownAccountId),
      params,
      new zk.ServerPublicParams(fromBase64(publicParams)),
      new Date(issued.time),
    );
    const byAccount = new Map(issued.members.map((member, index) => [member, endorsements[index]]));
    return {
      expiresAt: expiration.getTime(),
      covers: (accountId) => byAccount.has(accountId),
      tokenFor: (accountIds) => {
        const combined = zk.GroupSendEndorsement.combine(
          accountIds.flatMap((accountId) => byAccount.get(accountId) ?? []),
        );
        return toBase64(combined.toFullToken(params, expiration).serialize());
      },
    };
  } catch {
    throw new SealstreamError('INVALID_RESPONSE', "The Relay's group endorsements do not verify", { retryable: true });
  }
}
