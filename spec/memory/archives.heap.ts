import { createWriteStream, openAsBlob } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { sqliteStore } from 'sealstream';
import { cleanUps, serve, temporaryFolder } from '../relay/support/server.js';
import { heapNow, measured, MIB } from './heap.js';
import { open } from './support.js';

const MESSAGES = 1000;

describe('memory for an archive', () => {
  const later = cleanUps();

  it('[V7] stays flat while 160 MiB are exported and imported', async () => {
    const folder = temporaryFolder(later);
    const bobOn = async (name) =>
      open(later, (await serve(later)).url, 'bob', { history: true, store: sqliteStore(join(folder, name)) });
    const [first, second]: any[] = [await bobOn('first.db'), await bobOn('second.db')];
    for (let index = 0; index < MESSAGES; index++) await first.send('bob', new Uint8Array(120 * 1024));

    // The 64 MiB of the key's derivation have been freed by then.
    const stream = await first.conversations.export({ passphrase: 'p' });
    const before = heapNow();
    let peak = 0;
    const sampling = setInterval(() => (peak = Math.max(peak, heapNow())), 100);
    later(() => clearInterval(sampling));
    await pipeline(stream, createWriteStream(join(folder, 'archive')));
    expect(measured('Peak growth during an export', peak - before)).to.be.within(1, 40 * MIB);
    await second.conversations.import(await openAsBlob(join(folder, 'archive')), { passphrase: 'p' });
    expect(measured('Peak growth during an import', peak - before)).to.be.below((64 + 40) * MIB);
    clearInterval(sampling);

    expect(await firstValueFrom(second.conversations.timeline('bob', { limit: 2 * MESSAGES }))).to.have.length(
      MESSAGES,
    );
  });
});
