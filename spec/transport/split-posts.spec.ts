import { expect } from 'chai';
import { of } from 'rxjs';
import { systemRuntime } from '../../src/core/runtime.js';
import { hostedRelay } from '../../src/transport/hosted-relay.js';

const KIB = 1024;
const post = (key, kib, fields = {}) => ({
  key,
  accountId: 'bob',
  envelopes: [{ deviceId: 1, registrationId: 1, envelope: 'A'.repeat(kib * KIB) }],
  ...fields,
});
const posts = (keys, kib) => [...keys].map((key) => post(key, kib));
const outcomes = (results) => results.map(({ refused }) => refused?.code ?? 'accepted');
const refusal = (status, code) => ({
  status,
  body: JSON.stringify({ error: { code, message: '', retryable: false } }),
});

/** `answer` may give a response of its own, or the results. Each request takes a second. */
function setUp(answer: any = () => undefined) {
  const requests: any[] = [];
  function request({ url, body }) {
    if (url.endsWith('/connection')) return of({ status: 200, body: '{"protocolVersion":1}' });
    const sent = { ...JSON.parse(body), bytes: body.length };
    const own = answer(sent, requests.push(sent));
    return of(
      own?.status ? own : { status: 200, body: JSON.stringify({ results: own ?? sent.posts.map(() => ({})) }) },
    );
  }
  const runtime = { ...systemRuntime, scheduler: { ...systemRuntime.scheduler, now: () => requests.length * 1000 } };
  const { calls } = hostedRelay('https://relay.test', { request } as any, runtime, {} as any);
  return {
    requests,
    keys: () => requests.map((sent) => sent.posts.map(({ key }) => key).join('')),
    send: (posts) => calls.sendUnidentified!({ posts, accessKey: 'key' }, { signal: new AbortController().signal }),
  };
}

describe('Posts that are too large for one request', () => {
  it('[F23] go in order, in requests of under 1 MiB that each have the credential', async () => {
    const { send, keys, requests } = setUp();
    expect(outcomes(await send(posts('abcde', 400)))).to.eql(Array(5).fill('accepted'));
    expect(keys()).to.eql(['ab', 'cd', 'e']);
    expect(requests.map(({ accessKey }) => accessKey)).to.eql(['key', 'key', 'key']);
  });

  it("[F23] go in smaller requests after a proxy's 413, from then on, and only one that fits in none is refused", async () => {
    const { send, keys } = setUp(({ bytes }) => (bytes > 250 * KIB ? { status: 413, body: '<html>' } : undefined));
    await send(posts('abcd', 100));
    const results = await send([...posts('efg', 100), post('h', 300), post('i', 1)]);
    expect(keys()).to.eql(['abcd', 'ab', 'cd', 'ef', 'g', 'h', 'i']);
    expect(outcomes(results).slice(2)).to.eql(['accepted', 'REQUEST_TOO_LARGE', 'accepted']);
  });

  it('[S9] do not overtake one that was refused for a stale device set', async () => {
    const stale = { refused: { code: 'STALE_DEVICES', devices: [] } };
    const { send, keys } = setUp((_, count) => (count === 1 ? [{}, stale] : undefined));
    const results = await send([...posts('abc', 400), post('d', 400, { accountId: 'carol' })]);
    expect([keys(), results]).to.eql([
      ['ab', 'd'],
      [{}, stale, stale, {}],
    ]);
  });

  it('[F23] get through a proxy that allows one request at a time', async () => {
    const { send, keys } = setUp((_, count) => (count % 2 === 0 ? { status: 429, body: '' } : undefined));
    const attempt = () => send(posts('abc', 600)).then(outcomes, ({ code }) => code);
    expect([await attempt(), await attempt(), await attempt()]).to.eql([
      'RATE_LIMITED',
      'RATE_LIMITED',
      Array(3).fill('accepted'),
    ]);
    expect(keys()).to.eql(['a', 'b', 'b', 'c', 'c']);
  });

  it('count as accepted, although a later part is refused whole', async () => {
    const { send } = setUp((_, count) => (count > 1 ? refusal(403, 'SEALED_SENDER_REFUSED') : undefined));
    expect(outcomes(await send(posts('ab', 600)))).to.eql(['accepted', 'SEALED_SENDER_REFUSED']);
  });

  it('[S12] have the time that they waited taken off their deliverWithinMs', async () => {
    const { send, requests } = setUp();
    await send([...'abc'].map((key) => post(key, 600, { deliverWithinMs: 1500 })));
    expect(requests.map(({ posts }) => posts[0].deliverWithinMs)).to.eql([1500, 500, 0]);
  });
});
