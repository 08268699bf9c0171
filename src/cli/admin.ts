import { firstValueFrom } from 'rxjs';
import { hasCode } from '../core/errors.js';
import type { RelayAccounts } from '../entries/relay.js';
import { nodeNetwork } from '../platform/node/network.js';
import { answeredInTime } from '../transport/in-time.js';
import { normalizeRelayUrl } from '../transport/relay-url.js';
import { decodeResponse } from '../transport/responses.js';
import { accountName } from '../wire/account-name.js';
import { BEARER_TOKEN, routes } from '../wire/routes.js';
import { explanation } from './account.js';
import { show } from './managing.js';
import { secret } from './text-input.js';

export interface AdminFlags {
  relayUrl: string;
  adminToken?: string;
  adminTokenFile?: string;
  json?: boolean;
}

const DONE: Record<keyof RelayAccounts, string> = {
  suspend: 'Suspended',
  resume: 'Resumed',
  remove: 'Removed',
  freeName: 'Freed the name',
};

function tokenOf({ adminToken, adminTokenFile }: AdminFlags): string {
  const token = (adminTokenFile === undefined ? adminToken : secret('admin-token', adminTokenFile))?.trim();
  if (!token) throw new Error("Give the Relay's admin token, with --admin-token-file or SEALSTREAM_ADMIN_TOKEN");
  if (!BEARER_TOKEN.test(token)) throw new Error('An admin token is one line of ASCII, with no spaces');
  return token;
}

/** Calls one of the operator's routes. */
export async function administer(action: keyof RelayAccounts, name: string, flags: AdminFlags): Promise<void> {
  const account = accountName(name);
  const { method, path, response } = routes[action];
  const headers = { authorization: `Bearer ${tokenOf(flags)}`, 'content-type': 'application/json' };
  const network = nodeNetwork();
  try {
    const request = {
      method,
      url: normalizeRelayUrl(flags.relayUrl) + path,
      headers,
      body: JSON.stringify({ account }),
      sealed: false,
    };
    decodeResponse(response, await firstValueFrom(network.request(request).pipe(answeredInTime())), Date.now);
  } catch (cause) {
    const noRoute = 'The Relay takes no admin commands. Start it with an admin token, in a release that has them';
    throw new Error(hasCode(cause, 'NOT_FOUND') ? noRoute : explanation(cause, flags), { cause });
  } finally {
    network.release();
  }
  show(flags, { action, account }, [[`${DONE[action]} ${account}`]]);
}
