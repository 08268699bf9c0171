import { type Bytes, toUtf8 } from '../../../core/bytes.js';
import { ArchiveCipher, COST } from '../../../protocol/archive.js';
import type { EntryRecord, PinRecord } from '../../../protocol/history.js';
import type { Uses } from '../../core.js';

const FRAME_CHARACTERS = 256 * 1024;
/** Few, since each may have a body of 128 KiB. */
const ENTRIES_PER_READ = 50;

/** The history after a position, oldest first, without disappearing messages. It is read as it is asked for. */
export function* entryRecords({ store }: Uses<'store'>, after = 0): Generator<EntryRecord> {
  for (
    let positions;
    (positions = store.read().entries.following(after, ENTRIES_PER_READ)).length > 0;
    after = positions.at(-1) ?? after
  ) {
    for (const { position, isUnread, entry } of store.read().entries.at(positions))
      if (!entry.message.expiresInMs) yield { position, isUnread, entry };
  }
}

/** The bytes of an archive that holds these records, each of them JSON. */
export async function* archiveChunks(
  { self, runtime: { hold } }: Uses<'self' | 'runtime'>,
  cipher: ArchiveCipher,
  records: Iterable<string>,
): AsyncGenerator<Bytes, void> {
  let index = 0;
  const frameOf = (json: string, isLast = false): Promise<Bytes> =>
    hold(cipher.writeFrame(index++, isLast, toUtf8(json)));
  yield cipher.header.slice();
  yield await frameOf(JSON.stringify({ account: self.account }));
  let frame = '';
  for (const record of records) {
    frame += frame ? `,${record}` : record;
    if (frame.length < FRAME_CHARACTERS) continue;
    yield await frameOf(`[${frame}]`);
    frame = '';
  }
  yield await frameOf(`[${frame}]`, true);
}

export async function exportArchive(
  deps: Uses<'self' | 'runtime' | 'store'>,
  passphrase: string,
): Promise<ReadableStream<Uint8Array>> {
  function* records(): Generator<string> {
    for (const { accountId, identityKey, name, trusted } of deps.store.read().contacts.all())
      if (identityKey && accountId !== deps.self.accountId)
        yield JSON.stringify({ pin: { accountId, identityKey, name, trusted } } satisfies PinRecord);
    for (const block of deps.store.read().blocks.all()) yield JSON.stringify({ block });
    for (const record of entryRecords(deps)) yield JSON.stringify(record);
  }
  const chunks = archiveChunks(
    deps,
    await deps.runtime.hold(ArchiveCipher.create(passphrase, COST.passphrase)),
    records(),
  );

  async function pull(stream: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const next = await chunks.next();
    if (next.done) stream.close();
    else stream.enqueue(next.value);
  }
  return new ReadableStream<Uint8Array>({ pull }, { highWaterMark: 0 });
}
