import { expect } from 'chai';
import { firstValueFrom, take, toArray } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { openClient } from '../../src/client/open-client.js';
import { nodePlatform } from '../../src/platform/node/platform.js';
import { cleanUps, quiet, serve } from '../relay/support/server.js';

describe('A group of 100 accounts with 2 devices each, on a real Relay', () => {
  const later = cleanUps();

  it('[G1] [S5] takes one request for a message after the first, and every device gets both', async function () {
    this.timeout(600_000);
    const { url: relayUrl } = await serve(later);
    const clients: any[] = [];
    later(() => Promise.all(clients.map((client) => client.close())));
    const optionsOf = (account) => ({ relayUrl, account, store: memoryStore(), logger: quiet, autoStart: false });

    const paths: string[] = [];
    const { network, ...platform } = nodePlatform();
    const request: typeof network.request = (sent) => (paths.push(new URL(sent.url).pathname), network.request(sent));
    const sender = await openClient(optionsOf('user0'), { ...platform, network: { ...network, request } });
    const accounts = Array.from({ length: 100 }, (_, index) => `user${index}`);
    for (const account of accounts) {
      const first = account === sender.account ? sender : await createClient(optionsOf(account));
      clients.push(first);
      clients.push(await createClient({ ...optionsOf(account), linkCode: await first.devices.createLinkCode() }));
    }

    const { groupId } = await sender.groups.create({ title: 'Everybody', members: accounts });
    await sender.send({ groupId }, 'first', { requestReceipt: false });
    paths.length = 0;
    const result = await sender.send({ groupId }, 'second', { requestReceipt: false });
    expect(paths).to.eql(['/v1/sealed/group']);
    expect(result).to.include({ recipientDeviceCount: 198, duplicate: false }).and.not.have.property('skipped');

    for (const client of clients.slice(1)) {
      client.startRelaySubscription();
      const messages = await firstValueFrom<any[]>(client.consume().pipe(take(2), toArray()));
      expect(messages.map(({ body }) => body)).to.eql(['first', 'second']);
    }
  });
});
