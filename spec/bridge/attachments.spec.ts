import { appendFileSync, openAsBlob, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { connectClient, connectClientOnSocket, exposeClient, exposeClientOnSocket } from 'sealstream/bridge';
import { isWhole, MIB, noise } from '../client/attachments/support.js';
import { temporaryFolder } from '../relay/support/server.js';
import { useRealClients } from './real-clients.js';
import { failureOf } from './support.js';

const origin = 'http://localhost:4200';

describe('attachments across the bridge', () => {
  const real = useRealClients();
  const links = {
    port() {
      const { port1, port2 } = new MessageChannel();
      const exposed = exposeClient(real.bob, port1);
      real.later(() => exposed.unsubscribe());
      return connectClient(port2);
    },
    async socket() {
      const host = await exposeClientOnSocket(real.bob, { origins: [origin] });
      real.later(() => host.close());
      return connectClientOnSocket({ ...host, origin });
    },
  };

  for (const [name, connect] of Object.entries(links)) {
    it(`[D4] travel both ways on a ${name}, from a file on the page's disk`, async () => {
      const page: any = await connect();
      real.later(() => page.close());
      const path = join(temporaryFolder(real.later), 'photo');
      writeFileSync(path, noise(2 * MIB, 'photo.jpg'));
      const attachments = [new File([await openAsBlob(path)], 'photo.jpg', { type: 'image/jpeg' })];
      const transfer = firstValueFrom(page.attachments.transfers$);
      await page.send('alice', 'look', { attachments });
      const [attachment] = (await firstValueFrom<any>(real.alice.consume())).attachments;
      expect(attachment).to.include({ name: 'photo.jpg', contentType: 'image/jpeg' });
      expect(await transfer).to.include({ id: attachment.id, direction: 'up' });
      expect(await isWhole(page, attachment)).to.equal(true);

      appendFileSync(path, 'changed');
      expect(await failureOf(page.send('alice', '', { attachments }))).to.include({ code: 'ATTACHMENT_UNREADABLE' });
    });
  }
});
