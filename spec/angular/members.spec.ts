import { useTestBed } from './test-bed.js';
import { TestBed } from '@angular/core/testing';
import { expect } from 'chai';
import { firstValueFrom, isObservable, NEVER, Subject } from 'rxjs';
import { provideSealstream, SealstreamService } from 'sealstream/angular';
import { provideSealstreamTesting } from 'sealstream/angular/testing';
import { Script } from '../../src/angular/testing/script.js';
import { scriptedClient } from '../../src/angular/testing/scripted-client.js';
import { withDefaults } from '../../src/angular/testing/with-defaults.js';
import { MEMBER_NAMES, MEMBERS } from '../../src/client/members.js';
import { failureOf, withWindows } from '../bridge/support.js';

const OWN = ['account', 'deviceId', 'consume', 'close'];
const SIGNALS = ['connection', 'diagnostics', 'status', 'conversationList'];
const bare: any = { account: 'bob', deviceId: 1, consume: () => NEVER, close: async () => undefined };

function inject(providers) {
  TestBed.configureTestingModule({ providers: [providers] });
  return TestBed.inject(SealstreamService);
}

const namesOf = (client: object) =>
  Object.entries(client).flatMap(([key, member]) =>
    member?.constructor === Object ? Object.keys(member).map((inner) => `${key}.${inner}`) : [key],
  );

/** Detached from its owner, as destructuring leaves it. */
const memberOf = (client, name: string) => name.split('.').reduce((owner, key) => owner[key], client);

/** What a member is, found by using it. The argument suits few commands, so most of them reject. */
async function observedKind(member) {
  if (typeof member !== 'function') return isObservable(member) && 'observable';
  const result = member('id');
  if (isObservable(result)) return 'method giving an observable';
  if (!(result instanceof Promise)) return result === undefined && 'trigger';
  await result.catch(() => undefined);
  return 'command';
}

function listedKind({ kind, arity }: any) {
  if (kind === 'command' || kind === 'trigger') return kind;
  return arity === undefined ? 'observable' : 'method giving an observable';
}

describe('the table of members', () => {
  useTestBed();

  const proxies = {
    'a bridged client': async ({ window }, client) => (await window(client)).page,
    'the service': (_, client) => inject(provideSealstream(() => client)),
  };
  const clients = {
    'a real client': (_, client) => client,
    ...proxies,
    "the double's client": () => scriptedClient(new Script('bob', true)),
    "the double's service": () => inject(provideSealstreamTesting({ history: true })),
  };

  for (const [title, open] of Object.entries(clients)) {
    it(`lists every member of ${title}, with its kind`, () =>
      withWindows(async (world) => {
        const client = await open(world, await world.client('carol', { history: true }));
        const others =
          client instanceof SealstreamService ? [...OWN.filter((name) => name !== 'close'), ...SIGNALS] : OWN;
        expect(namesOf(client)).to.have.members([...MEMBER_NAMES, ...others]);

        // It closes the client, so it goes last.
        for (const name of [...MEMBER_NAMES.filter((each) => each !== 'deleteAccount'), 'deleteAccount']) {
          const member = memberOf(client, name);
          expect(await observedKind(member), name).to.equal(listedKind(MEMBERS[name]));
          if (MEMBERS[name].kind !== 'state' || !isObservable(member)) continue;
          const replayed = world.record(member);
          await world.advance('1s');
          expect(replayed.values, name).not.to.be.empty;
        }
      }));
  }

  for (const [title, open] of Object.entries(proxies)) {
    it(`makes ${title} call each method on its owner, with only the arguments that it has`, () =>
      withWindows(async (world) => {
        const calls: unknown[] = [];
        const client = { ...bare };
        const proxy = await open(world, client);
        for (const name of MEMBER_NAMES) {
          const { kind, arity } = MEMBERS[name];
          if (arity === undefined) continue;
          const [first, key] = name.split('.');
          const owner = key ? (client[first] ??= {}) : client;
          owner[key ?? first] = function (...args) {
            calls.push([name, this === owner, args]);
            return kind === 'events' || kind === 'state' ? NEVER : undefined;
          };
          const args = ['a', 'b', { clientMessageId: 'c' }, 'd'];
          const result = memberOf(proxy, name)(...args);
          if (isObservable(result)) world.record(result);
          else await result?.catch(() => undefined);
          await world.advance('1ms');
          expect(calls.splice(0)).to.eql([[name, true, args.slice(0, arity)]]);
        }
      }));

    it(`makes ${title} give UNSUPPORTED for a member that its client lacks`, () =>
      withWindows(async (world) => {
        const proxy = await open(world, { ...bare, faults$: NEVER });
        const fault = firstValueFrom(proxy.faults$);
        proxy.startRelaySubscription();
        const uses = [
          proxy.stop(),
          proxy.groups.list(),
          firstValueFrom(proxy.outbox$),
          firstValueFrom(proxy.sendStatus('id')),
        ];
        const errors = await Promise.all([fault, ...uses.map(failureOf)]);
        for (const error of errors) expect(error).to.include({ code: 'UNSUPPORTED' });
      }));
  }

  it('keeps extra arguments off the wire, where they would end the session', () =>
    withWindows(async ({ window }) => {
      const { page, pagePort } = await window();
      await page.safetyNumber('alice', 1, 2, 3);
      expect(pagePort.posted.find(({ name }) => name === 'safetyNumber').args).to.eql(['alice']);
    }));

  it("gives the double's unscripted members a default, and hides its Subjects", () =>
    withWindows(async ({ record, advance }) => {
      const double = withDefaults({ ...bare }, { receipts$: new Subject() });
      const seen = [record(double.outbox$), record(double.sendStatus('id'))];
      await advance('1s');
      expect(seen.map(({ values }) => values)).to.eql([[], []]);
      expect(await double.groups.leave('id')).to.equal(undefined);
      expect(await failureOf(double.groups.list())).to.include({ code: 'UNSUPPORTED' });
      expect(double.receipts$).not.to.have.property('next');
    }));
});
