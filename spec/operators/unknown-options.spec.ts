import { expect } from 'chai';
import { hostedMailbox, subscribeMailbox } from 'sealstream/mailbox';
import { batchWhenQuiet, boundedQueue, deadline, retryWithBackoff } from 'sealstream/operators';
import { inVirtualTime, inWorld } from 'sealstream/testing';
import { warningsOf } from '../store/warnings.js';

const mailbox = (extra = {}) => hostedMailbox({ relayUrl: 'https://relay.test', getToken: async () => '', ...extra });

describe('a function that ignores an unknown option', () => {
  const calls = {
    batchWhenQuiet: (extra) => batchWhenQuiet({ quietMs: 1, maxAgeMs: 1, maxSize: 1, ...extra }),
    boundedQueue: (extra) => boundedQueue({ capacity: 1, ...extra }),
    deadline: (extra) => deadline(1, extra),
    retryWithBackoff: (extra) => retryWithBackoff({ firstCeilingMs: 1, maxCeilingMs: 1, ...extra }),
    hostedMailbox: mailbox,
    subscribeMailbox: (extra) => subscribeMailbox(mailbox(), { onEnvelope() {}, ...extra }),
    inVirtualTime: (extra) => inVirtualTime(extra, () => {}),
    inWorld: (extra) => inWorld(extra, () => {}),
  };
  for (const [name, call] of Object.entries(calls)) {
    it(`warns of it: ${name}`, async () => {
      expect(await warningsOf(async () => call({}))).to.eql([]);
      const [warning] = await warningsOf(async () => call({ sheduler: 'a secret' }));
      expect(warning).to.include(`${name} ignores the unknown option "sheduler"`).and.not.to.include('a secret');
    });
  }
});
