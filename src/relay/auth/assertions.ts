import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import { SECOND_MS } from '../../core/durations.js';
import { SealstreamError } from '../../core/errors.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import type { Context } from '../context.js';
import { paced } from '../paced.js';
import type { JwtRegistration } from '../settings.js';

const CLOCK_TOLERANCE_S = 30;
const KEY_RELOAD_PAUSE_MS = SECOND_MS;
/** What a key that the backend has just published looks like, with and without a key id. */
const UNKNOWN_KEY = ['ERR_JWKS_NO_MATCHING_KEY', 'ERR_JWS_SIGNATURE_VERIFICATION_FAILED'];

/** What an assertion allows. */
export interface Permit {
  readonly mayReregister: boolean;
  /** A keyed hash of the JWT's subject as it was spelled. Several subjects can fold to one account name. */
  readonly subjectHash: string | null;
}

export const NO_PERMIT: Permit = { mayReregister: false, subjectHash: null };

/** Resolves if `assertion` allows the account to be registered. */
export type Vouch = (accountId: string, assertion?: string) => Promise<Permit>;

const refused = (cause: string, retryable = false): SealstreamError =>
  new SealstreamError('ASSERTION_REFUSED', `The identity assertion ${cause}`, { retryable });

/** The assertion's own faults. Any other failure is in reaching the backend's keys, and may pass. */
const CAUSES: Partial<Record<string, string>> = {
  ERR_JWT_EXPIRED: 'has expired',
  ERR_JWS_SIGNATURE_VERIFICATION_FAILED: 'has a wrong signature',
  ERR_JWKS_NO_MATCHING_KEY: 'is signed with an unknown key',
  ERR_JWKS_MULTIPLE_MATCHING_KEYS: 'does not say which key signed it',
  ERR_JOSE_ALG_NOT_ALLOWED: 'uses an algorithm that is not allowed',
  ERR_JOSE_NOT_SUPPORTED: 'uses an algorithm or a header that is not supported',
  ERR_JWS_INVALID: 'is not a JWT',
  ERR_JWT_INVALID: 'is not a JWT',
};

function explain(error: unknown): SealstreamError {
  const { code = '', claim, reason } = error as { code?: string; claim?: string; reason?: string };
  if (code === 'ERR_JWT_CLAIM_VALIDATION_FAILED') {
    return refused(`${reason === 'missing' ? 'lacks the' : 'has a wrong'} "${claim}" claim`);
  }
  const cause = CAUSES[code];
  // A cache in front of the backend may not show a new key yet.
  if (cause) return refused(cause, code === 'ERR_JWKS_NO_MATCHING_KEY');
  const message = 'The Relay cannot get the keys that sign identity assertions';
  return new SealstreamError('RELAY_UNAVAILABLE', message, { cause: error, retryable: true });
}

function isSubject({ sub }: JWTPayload, accountId: string): boolean {
  try {
    return accountIdOf(accountName(sub)) === accountId;
  } catch {
    return false;
  }
}

async function byJwt(
  { jwksUrl, secret, issuer, audience }: JwtRegistration,
  { runtime, secrets }: Context,
): Promise<Vouch> {
  const { createRemoteJWKSet, jwtVerify } = await import('jose');
  const keySet = jwksUrl ? createRemoteJWKSet(new URL(jwksUrl)) : undefined;
  const reloadKeys = keySet && paced(() => keySet.reload(), KEY_RELOAD_PAUSE_MS);
  const key: JWTVerifyGetKey = keySet ?? (() => Buffer.from(secret ?? ''));
  const algorithms = jwksUrl ? undefined : ['HS256', 'HS384', 'HS512'];
  const rules = { issuer, audience, algorithms, requiredClaims: ['exp', 'sub'], clockTolerance: CLOCK_TOLERANCE_S };

  async function verify(assertion: string): Promise<{ payload: JWTPayload }> {
    const attempt = (): Promise<{ payload: JWTPayload }> =>
      jwtVerify(assertion, key, { ...rules, currentDate: new Date(runtime.wallNow()) });
    try {
      return await attempt();
    } catch (error) {
      if (!reloadKeys || !UNKNOWN_KEY.includes((error as { code?: string }).code ?? '')) throw error;
      return reloadKeys().then(attempt);
    }
  }

  return async (accountId, assertion) => {
    if (assertion === undefined) throw refused('is missing: this Relay needs one, from getIdentityAssertion');
    const { payload } = await runtime.hold(verify(assertion)).catch((error: unknown) => Promise.reject(explain(error)));
    if (!isSubject(payload, accountId)) throw refused('is for another account');
    return { mayReregister: payload.reregister === true, subjectHash: secrets.sign(`subject ${payload.sub}`) };
  };
}

export function createVouch(context: Context): Promise<Vouch> {
  const { registration = 'open' } = context.settings;
  if (registration !== 'open') return context.runtime.hold(byJwt(registration, context));
  return Promise.resolve(() => Promise.resolve(NO_PERMIT));
}
