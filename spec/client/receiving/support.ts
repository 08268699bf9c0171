import { SignJWT } from 'jose';
import { map } from 'rxjs';
import { memoryStore } from 'sealstream';
import type { Sql } from '../../../src/store/sql.js';
import { openStore, storeOver } from '../../../src/store/store.js';

export const MIDDLE = { random: () => 0.5 };
export const IDENTIFIED = { sealedSender: 'disabled' } as const;
export const bodies = map(({ body }) => body);
export const codes = map(({ code }) => code);
export const numbered = (count, prefix = 'm') => Array.from({ length: count }, (_, index) => `${prefix}${index + 1}`);
export const sendAll = (from, to, texts, options?) => Promise.all(texts.map((text) => from.send(to, text, options)));

export const refusalOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error('Expected a rejection')),
    (error) => error,
  );

/** The value that a replaying stream has now. */
export function latest(stream$) {
  let value;
  stream$.subscribe((next) => (value = next)).unsubscribe();
  return value;
}

/** Consumes a client's mail, and records it with the faults. */
export function watch({ record }, client, handler?) {
  return {
    read: record(client.consume(handler).pipe(bodies)).values,
    faults: record(client.faults$.pipe(codes)).values,
  };
}

/** A store whose rows a test can look at, and whose statements it can make fail. */
export function glassStore(inner = memoryStore()) {
  let sql: Sql;
  const glass = {
    fault: (() => undefined) as (query: string) => void,
    run: (query, ...params) => sql.run(query, ...params),
    all: (query, ...params) => sql.all<any>(query, ...params),
    count: (from) => glass.all(`SELECT count(*) AS count FROM ${from}`)[0].count,
    store: storeOver(() => {
      const opened = (sql = openStore(inner));
      const checked =
        (method) =>
        (query, ...params) => (glass.fault(query), opened[method](query, ...params));
      return { ...opened, run: checked('run'), get: checked('get'), all: checked('all') };
    }),
  };
  return glass;
}

/** Flips a bit in the ciphertext of an identified envelope: it still parses, and no longer decrypts. */
function damaged(envelope) {
  const bytes = Buffer.from(envelope, 'base64');
  bytes[150] ^= 1;
  return bytes.toString('base64');
}

/** Rewrites the envelopes in a client's next identified requests. */
export function tamper({ intercept }, client, change = damaged, times = 1) {
  return intercept({ client, route: 'delivery/send', times }, async ({ body }, forward) => {
    for (const post of body.posts) for (const entry of post.envelopes) entry.envelope = change(entry.envelope);
    await forward(body);
  });
}

const JWT = { secret: 'a secret that the backend shares with the Relay', issuer: 'backend', audience: 'relay' };
export const VOUCHED = { ...MIDDLE, relay: { registration: JWT } };

/** In a `VOUCHED` world, registers a name. With `reregister` that is a reinstall. */
export function join({ client, wallNow, hold }, account, { reregister = false, ...options }: any = {}) {
  const claims = {
    sub: account,
    iss: JWT.issuer,
    aud: JWT.audience,
    exp: Math.floor(wallNow() / 1000) + 60,
    reregister,
  };
  const sign = () => new SignJWT(claims).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(JWT.secret));
  return client(account, { ...options, getIdentityAssertion: () => hold(sign()) });
}
