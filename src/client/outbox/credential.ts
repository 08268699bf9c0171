import { hasCode } from '../../core/errors.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { Address } from './addressing.js';
import type { Dispatch } from './dispatcher.js';
import type { Postal } from './postal.js';

/** What admits a sealed post: the recipient's access key or, failing that, a token of the group that we share. */
export async function credentialFor(
  postal: Postal,
  { accountId, groupId }: Pick<Address, 'accountId' | 'groupId'>,
  call: RelayCall,
): Promise<Dispatch['credential']> {
  const { accessKey, sealedFromAnyone } = postal.peek().contacts.get(accountId) ?? {};
  if (accessKey || sealedFromAnyone || groupId === undefined || !postal.relay.groups?.endorse) return { accessKey };
  try {
    const endorsements = await postal.tokens.get(groupId, call);
    return endorsements.covers(accountId) ? { groupToken: endorsements.tokenFor([accountId]) } : {};
  } catch (error) {
    if (hasCode(error, 'NOT_A_MEMBER', 'UNKNOWN_GROUP')) return {};
    throw error;
  }
}
