import { count, Subject } from 'rxjs';
import { firstUnlessAborted } from '../../../core/abort.js';
import type { Bytes } from '../../../core/bytes.js';
import type { Pointer } from '../../../protocol/attachments.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { Attachments, Transfer } from '../../api.js';
import type { FileStaging } from '../messages/commands.js';
import { cleanUpAfterSends } from './clean-up.js';
import { download } from './download.js';
import { KeptFiles } from './kept-files.js';
import { LocalFiles } from './local-files.js';
import { type TransferDeps, transferRequests } from './requests.js';
import { Staging } from './staging.js';
import { upload, uploadJob } from './upload.js';

/** For files that belong to no message, and that fit in memory. */
export interface FileTransfers {
  upload(file: Blob, call: RelayCall): Promise<Pointer>;
  download(file: Pointer, call: RelayCall): Promise<Blob>;
}

/** Uploads as jobs of the outbox, and downloads as streams. */
export function attachments(parts: Omit<TransferDeps, 'request' | 'transfers$'>): {
  commands: Attachments;
  staging: FileStaging;
  transfers: FileTransfers;
} {
  const transfers$ = new Subject<Transfer>();
  parts.events.closed$.subscribe({ complete: () => transfers$.complete() });
  const deps = { ...parts, transfers$, request: transferRequests(parts.runtime) };
  const local = new LocalFiles(deps);

  parts.outbox.define({ upload: uploadJob(deps, local) });
  cleanUpAfterSends(deps, local);

  const kept = new KeptFiles(deps, local);
  // The app is told only of its own transfers.
  const unseen = { ...deps, transfers$: new Subject<Transfer>() };

  return {
    staging: new Staging(deps, local),
    transfers: {
      async upload(file, call) {
        const pointer = await local.add(file, call.signal);
        const uploaded$ = upload(unseen, local, { files: [pointer] }, call).pipe(count());
        await firstUnlessAborted(uploaded$, call.signal).finally(() => local.remove([pointer]));
        return pointer;
      },
      async download(file, { signal }) {
        const reader = (await download(unseen, kept, file, { signal })).getReader();
        const chunks: BlobPart[] = [];
        for (let next; !(next = await reader.read()).done;) chunks.push(next.value as Bytes);
        return new Blob(chunks);
      },
    },
    commands: {
      download: (attachment, options) => download(deps, kept, attachment, options),
      transfers$: transfers$.asObservable(),
    },
  };
}
