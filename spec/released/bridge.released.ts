import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import type { Client } from 'sealstream';
import { type Build, current, mixesOf } from './builds.js';
import { inDeployment } from './deployment.js';
import { eventually } from './eventually.js';

const origin = 'http://localhost:4200';

/** Each connects a page to a host's client, and gives the page with a function that ends the host. */
const TRANSPORTS = {
  async 'a port'(host: Build, page: Build, client: Client) {
    const { port1, port2 } = new MessageChannel();
    const exposed = host.bridge.exposeClient(client, port1);
    const { connectClient } = await page.importEntry('./bridge', 'browser');
    return { connecting: connectClient(port2), closeHost: () => exposed.unsubscribe() };
  },
  async 'a socket'(host: Build, page: Build, client: Client) {
    const { url, secret, close } = await host.bridge.exposeClientOnSocket(client, { origins: [origin] });
    return { connecting: page.bridge.connectClientOnSocket({ url, secret, origin }), closeHost: close };
  },
};

for (const mix of mixesOf('host', 'page')) {
  for (const [transport, expose] of Object.entries(TRANSPORTS)) {
    describe(`the bridge over ${transport}: ${mix.title}`, () => {
      /** The page is Alice's. */
      const withPage = (test) =>
        inDeployment(current, async (deployment) => {
          const alice = await deployment.device(mix.host, 'alice', { consumes: false });
          const bob = await deployment.device(current, 'bob');
          const { connecting, closeHost } = await expose(mix.host, mix.page, alice.client);
          try {
            const page = await connecting;
            await test(page, bob, alice).finally(() => page.close());
          } finally {
            await closeHost();
          }
        });

      it('carries messages both ways, with their receipts and their status', () =>
        withPage(async (page, bob) => {
          const [receipts, handled]: any[][] = [[], []];
          page.receipts$.subscribe(({ kind }) => receipts.push(kind));
          const { clientMessageId } = await page.send('bob', Uint8Array.of(0, 255));
          await bob.client.markRead(await bob.receives(Uint8Array.of(0, 255)));
          await eventually(() => expect(receipts).to.include('read'));
          expect(await firstValueFrom(page.sendStatus(clientMessageId))).to.include({ state: 'read' });

          const { id } = await bob.client.send('alice', 'to the page');
          const message: any = await firstValueFrom(page.consume(({ body }) => handled.push(body)));
          expect([message.id, handled]).to.eql([id, ['to the page']]);
          await page.markViewed([message]);
          await bob.getsReceipt('viewed', 'alice', message.clientMessageId);
        }));

      it("retries a message when the page's handler fails", () =>
        withPage(async (page, bob, alice) => {
          const attempts: number[] = [];
          await bob.client.send('alice', 'twice');
          await firstValueFrom(
            page.consume((_, { attempt }) => {
              if (attempts.push(attempt) === 1) throw new Error('Not yet');
            }),
          );
          expect([attempts, alice.faults.splice(0)]).to.eql([[1, 2], ['HANDLER_FAILED']]);
        }));

      it('carries state, nested commands and errors', () =>
        withPage(async (page, bob, alice) => {
          expect(page).to.include({ account: 'alice', deviceId: 1 });
          await alice.connects();
          expect(await firstValueFrom(page.connection$)).to.eql({ state: 'connected' });
          expect(await firstValueFrom(page.diagnostics$)).to.include({ pendingSends: 0 });
          expect(await page.safetyNumber('bob')).to.equal(await bob.client.safetyNumber('alice'));
          expect(await page.devices.list()).to.eql(await alice.client.devices.list());

          const changed = firstValueFrom(page.groups.changes$);
          const group = await page.groups.create({ title: 'Climbers', members: ['bob'] });
          expect([await changed, await page.groups.list()]).to.eql([group, [group]]);

          const refusal = await page.send('nobody', 'hi').catch((error) => error);
          expect(refusal).to.be.instanceOf(mix.page.bridge.SealstreamError);
          expect(refusal).to.include({ code: 'UNKNOWN_ACCOUNT', retryable: false });
        }));
    });
  }
}
