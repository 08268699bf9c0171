import type { JWTPayload, JWTVerifyGetKey } from 'jose';
import { SealstreamError } from '../../core/errors.js';
import { accountIdOf, accountName } from '../../wire/account-name.js';
import type { Context } from '../context.js';
import type { JwtRegistration } from '../settings.js';

const CLOCK_TOLERANCE_S = 30;

/** Resolves if `assertion` allows the account to be registered. */
export type Vouch = (accountId: string, assertion?: string) => Promise<{ mayReregister: boolean }>;

const refused = (cause: string): SealstreamError =>
  new SealstreamError('ASSERTION_REFUSED', `The identity assertion ${cause}`);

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
  if (cause) return refused(cause);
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

async function byJwt({ jwksUrl, secret, issuer, audience }: JwtRegistration, { runtime }: Context): Promise<Vouch> {
  const { createRemoteJWKSet, jwtVerify } = await import('jose');
  const key: JWTVerifyGetKey = jwksUrl ? createRemoteJWKSet(new URL(jwksUrl)) : () => Buffer.from(secret ?? '');
  const algorithms = jwksUrl ? undefined : ['HS256', 'HS384', 'HS512'];
  const rules = { issuer, audience, algorithms, requiredClaims: ['exp', 'sub'], clockTolerance: CLOCK_TOLERANCE_S };
  return async (accountId, assertion) => {
    if (assertion === undefined) throw refused('is missing: this Relay needs one, from getIdentityAssertion');
    const verifying = jwtVerify(assertion, key, { ...rules, currentDate: new Date(runtime.wallNow()) });
    const { payload } = await runtime.hold(verifying).catch((error: unknown) => Promise.reject(explain(error)));
    if (!isSubject(payload, accountId)) throw refused('is for another account');
    return { mayReregister: payload.reregister === true };
  };
}

export function createVouch(context: Context): Promise<Vouch> {
  const { registration = 'open' } = context.settings;
  if (registration !== 'open') return context.runtime.hold(byJwt(registration, context));
  return Promise.resolve(() => Promise.resolve({ mayReregister: false }));
}
