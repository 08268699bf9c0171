import { expect } from 'chai';
import { firstValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { isWhole, MIB, withFile } from '../client/attachments/support.js';
import { codeOf, failureOf } from '../client/groups/support.js';
import { eventually } from '../released/eventually.js';
import { createDatabase } from './support/engines.js';
import { startS3 } from './support/s3.js';
import { cleanUps, quiet, serve } from './support/server.js';

describe('attachments on PostgreSQL', () => {
  const later = cleanUps();

  async function open({ url }, account) {
    const client = await createClient({ relayUrl: url, account, store: memoryStore(), logger: quiet });
    later(client.close);
    return client;
  }

  it('are unsupported with no storage named, and other mail flows', async () => {
    const alice = await open(await serve(later, { database: await createDatabase() }), 'alice');
    expect(await codeOf(alice.send('alice', '', withFile(1)))).to.equal('UNSUPPORTED');
    await alice.send('alice', 'text');
  });

  it('go through S3 from one node to another, are deleted there, and wait while its key is wrong', async () => {
    const [{ s3, keys }, database] = [await startS3(later), await createDatabase()];
    const node = (bucket, logger = quiet) => serve(later, { database, attachments: { s3: bucket }, logger });
    const [alice, bob] = [await open(await node(s3), 'alice'), await open(await node(s3), 'bob')];
    await alice.send('bob', '', withFile(17 * MIB));
    const [attachment] = (await firstValueFrom(bob.consume())).attachments!;
    expect(await isWhole(bob, attachment)).to.equal(true);

    expect(await codeOf(alice.send('nobody', '', withFile(MIB, 'refused')))).to.equal('UNKNOWN_ACCOUNT');
    await eventually(async () =>
      expect(await keys()).to.have.members(Array.from({ length: 19 }, (_, index) => `${attachment.id}/${index}`)),
    );

    const logs: object[] = [];
    const carol = await open(
      await node(
        { ...s3, secretAccessKey: 'a wrong secret' },
        { ...quiet, error: (fields?) => void logs.push(fields) },
      ),
      'carol',
    );
    expect(await failureOf(carol.send('bob', '', withFile(1)))).to.include({
      code: 'RELAY_UNAVAILABLE',
      pending: true,
    });
    expect(JSON.stringify(logs)).to.include('403').and.not.include('wrong secret');
  });
});
