import { Aci } from '@signalapp/libsignal-client';
import {
  ClientZkGroupCipher,
  GroupMasterKey,
  GroupSecretParams,
  GroupSendDerivedKeyPair,
  GroupSendEndorsementsResponse,
  GroupSendFullToken,
} from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import { DAY_MS } from '../../core/durations.js';
import type { GroupEndorsements } from '../../wire/groups.js';
import { fromBase64, toBase64 } from '../bytes.js';
import type { Context } from '../context.js';

const ENDORSEMENT_DAYS = 3;

/** libsignal wants a midnight, so that a token's expiry does not single out its holder. */
export const endorsementExpiry = (now: number): number => (Math.floor(now / DAY_MS) + ENDORSEMENT_DAYS) * DAY_MS;

export function endorse(
  { secrets }: Context,
  groupId: string,
  members: readonly string[],
  expiresAt: number,
): Omit<GroupEndorsements, 'time'> {
  const masterKey = secrets.derive(`group ${groupId}`);
  const cipher = new ClientZkGroupCipher(GroupSecretParams.deriveFromMasterKey(new GroupMasterKey(masterKey)));
  const response = GroupSendEndorsementsResponse.issue(
    members.map((member) => cipher.encryptServiceId(Aci.fromUuid(member))),
    GroupSendDerivedKeyPair.forExpiration(new Date(expiresAt), secrets.groupAuthority()),
  );
  return { members, masterKey: toBase64(masterKey), endorsements: toBase64(response.serialize()) };
}

/** Whether `groupToken` is ours, unexpired, and for exactly these accounts. */
export function admits({ secrets, runtime }: Context, groupToken: string, accountIds: readonly string[]): boolean {
  try {
    const token = new GroupSendFullToken(fromBase64(groupToken));
    const keys = GroupSendDerivedKeyPair.forExpiration(token.getExpiration(), secrets.groupAuthority());
    const recipients = accountIds.map((accountId) => Aci.parseFromServiceIdString(accountId));
    token.verify(recipients, keys, new Date(runtime.wallNow()));
    return true;
  } catch {
    return false;
  }
}
