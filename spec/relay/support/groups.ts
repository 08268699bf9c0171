import { randomBytes } from 'node:crypto';
import { Aci } from '@signalapp/libsignal-client';
import * as zk from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import { base64, call, fromBase64, randomId } from './wire-client.js';

const idsOf = (accounts) => accounts.map((account) => account.accountId ?? account);

export async function createGroup(admin, others) {
  const groupId = randomId();
  const change = (by, number, { added = [], removed = [], promoted = [], revision = base64(`r${number}`) }: any = {}) =>
    by.call('changeGroup', {
      groupId,
      number,
      revision,
      added: idsOf(added),
      removed: idsOf(removed),
      promoted: idsOf(promoted),
    });
  await change(admin, 1, { added: [admin, ...others], promoted: [admin] });

  /** A real group send token, made as a client would. */
  async function token(by, recipients) {
    const { publicParams } = await call(by.transport, 'groupAuthority');
    const { members, masterKey, endorsements, time } = await by.call('endorseGroup', { groupId });
    const params = zk.GroupSecretParams.deriveFromMasterKey(new zk.GroupMasterKey(fromBase64(masterKey)));
    const response = new zk.GroupSendEndorsementsResponse(fromBase64(endorsements));
    const received = response.receiveWithServiceIds(
      members.map((member) => Aci.fromUuid(member)),
      Aci.fromUuid(by.accountId),
      params,
      new zk.ServerPublicParams(fromBase64(publicParams)),
      new Date(time),
    );
    const chosen = [...new Set(idsOf(recipients))].map((id) => received.endorsements[members.indexOf(id)]);
    return base64(zk.GroupSendEndorsement.combine(chosen).toFullToken(params, response.getExpiration()).serialize());
  }

  const post = async (by, devices, fields = {}) => ({
    key: randomId(),
    envelope: multiRecipientEnvelope(devices),
    groupToken: await token(by, devices),
    groupId,
    revision: 1,
    ...fields,
  });
  return { groupId, change, token, post };
}

/** Sealed sender version 2 around random bytes, which is all that a Relay can see of one. Up to 127 accounts. */
export function multiRecipientEnvelope(devices, bodyBytes = 200) {
  const recipients = [...new Set<string>(idsOf(devices))].map((accountId) => {
    const own = devices.filter((device) => device.accountId === accountId);
    const entries = own.map(({ deviceId, registrationId }, index) => {
      const more = index < own.length - 1 ? 0x80 : 0;
      return Buffer.of(deviceId, (registrationId >> 8) | more, registrationId & 0xff);
    });
    return Buffer.concat([Aci.fromUuid(accountId).getServiceIdFixedWidthBinary(), ...entries, randomBytes(48)]);
  });
  return base64(Buffer.concat([Buffer.of(0x23, recipients.length), ...recipients, randomBytes(bodyBytes)]));
}
