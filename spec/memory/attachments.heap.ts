import { openAsBlob, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { sqliteStore } from 'sealstream';
import { cleanUps, serve, temporaryFolder } from '../relay/support/server.js';
import { heapNow, measured, MIB } from './heap.js';
import { open } from './support.js';

describe('memory for an attachment', () => {
  const later = cleanUps();

  it('[D4] stays flat on both clients and the Relay, while 256 MiB pass', async () => {
    const [folder, { url }] = [temporaryFolder(later), await serve(later, { limits: { attachmentBytes: 2 ** 32 } })];
    const [alice, bob] = [
      await open(later, url, 'alice', { store: sqliteStore(join(folder, 'alice.db')) }),
      await open(later, url, 'bob'),
    ];
    const path = join(folder, 'video');
    writeFileSync(path, '');
    truncateSync(path, 256 * MIB);
    const before = heapNow();
    let [peak, received] = [0, 0];
    const sampling = setInterval(() => (peak = Math.max(peak, heapNow())), 250);
    later(() => clearInterval(sampling));

    await alice.send('bob', '', { attachments: [await openAsBlob(path)] });
    const [attachment] = (await firstValueFrom(bob.consume())).attachments!;
    for await (const chunk of await bob.attachments.download(attachment)) received += chunk.length;
    expect(received).to.equal(256 * MIB);
    expect(measured('Peak growth during a transfer', peak - before)).to.be.within(1, 80 * MIB);
  });
});
