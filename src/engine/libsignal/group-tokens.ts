import { Aci } from '@signalapp/libsignal-client';
import type * as Zk from '@signalapp/libsignal-client/dist/zkgroup/index.js';
import type { Bytes } from '../../core/bytes.js';
import type { Engine } from '../engine.js';
import { unlessRefused } from './stores.js';

/** Loaded on first use: most clients never send to a group. */
const loadZk = (): Promise<typeof Zk> => import('@signalapp/libsignal-client/dist/zkgroup/index.js');

const paramsOf = (zk: typeof Zk, masterKey: Bytes): Zk.GroupSecretParams =>
  zk.GroupSecretParams.deriveFromMasterKey(new zk.GroupMasterKey(masterKey));

export const groupTokens = {
  async receiveEndorsements({ response, masterKey, publicParams, members, ownAccountId, now }) {
    const zk = await loadZk();
    return unlessRefused(() => {
      const issued = new zk.GroupSendEndorsementsResponse(response);
      const { endorsements } = issued.receiveWithServiceIds(
        members.map((member) => Aci.fromUuid(member)),
        Aci.fromUuid(ownAccountId),
        paramsOf(zk, masterKey),
        new zk.ServerPublicParams(publicParams),
        new Date(now),
      );
      return { endorsements: endorsements.map((one) => one.serialize()), expiresAt: issued.getExpiration().getTime() };
    });
  },

  async groupToken(masterKey, { endorsements, expiresAt }) {
    const zk = await loadZk();
    const combined = zk.GroupSendEndorsement.combine(endorsements.map((one) => new zk.GroupSendEndorsement(one)));
    return combined.toFullToken(paramsOf(zk, masterKey), new Date(expiresAt)).serialize();
  },
} satisfies Partial<Engine>;
