import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { connectClient, SealstreamError } from 'sealstream/bridge';
import { bodiesOf, failureOf, testChannel, withWindows } from './support.js';

describe('commands across the bridge', () => {
  it('keeps bytes as bytes and text as text, both ways', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page } = await window();
      const largest = new Uint8Array(128 * 1024).map((_, index) => index);
      const bodies = ['', '{"$bytes":"AA=="}', '𝒳\u0000\u2028', new Uint8Array(), largest];
      const [atAlice, atPage] = [record(alice.consume()), record(page.consume())];
      for (const body of bodies) await Promise.all([page.send('alice', body), alice.send('bob', body)]);
      await advance('1s');

      expect(bodiesOf(atPage.values)).to.eql(bodies);
      expect(bodiesOf(atAlice.values).map((body) => (body.buffer ? new Uint8Array(body) : body))).to.eql(bodies);
    }));

  it('keeps the code and the details of an error', () =>
    withWindows(async ({ bob, window, offline }) => {
      const { page } = await window();
      const unknown = await failureOf(page.send('nobody', 'hi', { clientMessageId: 'm1' }));
      expect(unknown).to.be.instanceOf(SealstreamError);
      expect(unknown).to.include({ code: 'UNKNOWN_ACCOUNT', retryable: false, clientMessageId: 'm1' });

      offline(bob);
      expect(await failureOf(page.send('alice', 'hi'))).to.include({ code: 'RELAY_UNREACHABLE', pending: true });
    }));

  it('refuses bad arguments with a code, and goes on', () =>
    withWindows(async ({ window }) => {
      const { page } = await window();
      const cyclic: any = {};
      cyclic.groupId = cyclic;
      const calls = [
        ...[undefined, 5, new Date(), new ArrayBuffer(1), 1n].map((body) => page.send('alice', body)),
        page.send(cyclic, 'hi'),
        page.send('alice', 'hi', 'options'),
        page.markRead('message'),
        page.markRead([null]),
      ];
      for (const error of await Promise.all(calls.map(failureOf))) expect(error.code).to.equal('INVALID_ARGUMENT');
      expect((await failureOf(page.send('alice', 'x'.repeat(5e6)))).code).to.equal('MESSAGE_TOO_LARGE');
      expect(await page.send('alice', 'hi')).to.include({ recipientDeviceCount: 1 });
    }));

  it('has all that a client has', () =>
    withWindows(async ({ bob, window }) => {
      const { page } = await window();
      for (const part of [(client) => client, ({ groups }) => groups, ({ devices }) => devices]) {
        expect(part(page)).to.have.all.keys(Object.keys(part(bob)));
      }
      expect(page).to.include({ account: 'bob', deviceId: bob.deviceId });
    }));

  it('manages groups, devices and trust', () =>
    withWindows(async ({ alice, bob, client, window, record }) => {
      await client('carol');
      const { page } = await window();
      const changes = record(page.groups.changes$);
      const { groupId } = await page.groups.create({ title: 'Hike', members: ['alice'] });
      await page.groups.addMembers(groupId, ['carol']);
      const group = await page.groups.removeMembers(groupId, ['alice']);
      expect(group.members).to.have.members(['bob', 'carol']);
      expect([await page.groups.get(groupId), await page.groups.list()]).to.eql([group, [group]]);
      await page.groups.leave(groupId);
      expect(changes.values.at(-1)).to.include({ groupId, isMember: false });

      const linked = await client('bob', { linkCode: await page.devices.createLinkCode() });
      expect(await page.devices.list()).to.have.length(2);
      await page.devices.remove(linked.deviceId);
      expect(await page.devices.list()).to.eql(await bob.devices.list());
      expect(await page.safetyNumber('alice')).to.equal(await alice.safetyNumber('bob'));
    }));

  it('carries each decision on a changed identity to the command of its name', () =>
    withWindows(async ({ bob, window }) => {
      const decisions: unknown[] = [];
      const noting = (name) => async (change) => void decisions.push([name, change]);
      const { page } = await window({ ...bob, trustIdentity: noting('trust'), rejectIdentity: noting('reject') });
      const change = { account: 'alice', safetyNumber: '1' };
      await page.rejectIdentity(change);
      await page.trustIdentity(change);
      expect(decisions).to.eql([
        ['reject', change],
        ['trust', change],
      ]);
    }));

  it('stops and starts the client, and never closes it', () =>
    withWindows(async ({ bob, window, advance }) => {
      const { page } = await window();
      await page.stop();
      expect(await firstValueFrom(bob.connection$)).to.include({ state: 'stopped' });
      page.startRelaySubscription();
      await page.close();
      await advance('1s');
      expect(await firstValueFrom(bob.connection$)).to.include({ state: 'connected' });
      expect(await failureOf(page.send('alice', 'hi'))).to.include({ code: 'CLIENT_CLOSED' });
    }));

  it('never repeats a command whose answer was lost, and names the send', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page, hostPort, pagePort } = await window();
      const received = record(alice.consume());
      hostPort.loses = () => true;
      const error = await failureOf(page.send('alice', 'once'));
      hostPort.loses = () => false;
      await advance('1m');

      expect(error).to.include({ code: 'BRIDGE_INTERRUPTED', retryable: false });
      expect(pagePort.posted.filter(({ name }) => name === 'send')).to.have.length(1);
      await page.send('alice', 'once', { clientMessageId: error.clientMessageId });
      await advance('1s');
      expect(bodiesOf(received.values)).to.eql(['once']);
    }));

  it('holds commands while the bridge is down, and sends them in order when it is back', () =>
    withWindows(async ({ alice, window, record, advance }) => {
      const { page, hostPort } = await window();
      await advance('1s');
      const [received, states] = [record(alice.consume()), record(page.connection$)];
      await advance('1s');
      hostPort.freeze();
      await advance('15s');
      const sends = Promise.all(['a', 'b', 'c'].map((body) => page.send('alice', body)));
      await advance('5s');
      hostPort.start();
      await sends;
      await advance('1s');

      expect(bodiesOf(received.values)).to.eql(['a', 'b', 'c']);
      expect(states.values).to.eql([
        { state: 'connected' },
        { state: 'reconnecting', reason: 'bridge' },
        { state: 'connected' },
      ]);
    }));

  it('gives a command up after 12 s without a bridge, and does not send it later', () =>
    withWindows(async ({ window, advance, now }) => {
      const { page, hostPort, pagePort } = await window();
      hostPort.freeze();
      await advance('15s');
      const start = now();
      expect(await failureOf(page.send('alice', 'hi'))).to.include({ code: 'BRIDGE_UNREACHABLE', retryable: true });
      expect(now() - start).to.equal(12_000);
      hostPort.start();
      await advance('1m');
      expect(pagePort.posted.filter(({ name }) => name === 'send')).to.eql([]);
    }));

  it('rejects a connection that nobody answers, one of another version, and what is no port', () =>
    withWindows(async () => {
      expect(await failureOf(connectClient(testChannel().pagePort))).to.include({ code: 'BRIDGE_UNREACHABLE' });
      const { pagePort } = testChannel();
      pagePort.arrive(JSON.stringify({ type: 'welcome', version: 2, account: 'bob', deviceId: 1 }));
      expect(await failureOf(connectClient(pagePort))).to.include({ code: 'UNSUPPORTED' });
      expect(await failureOf(connectClient({} as any))).to.include({ code: 'INVALID_ARGUMENT' });
    }));
});
