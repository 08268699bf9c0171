import { Subject } from 'rxjs';
import type { Attachments, Transfer } from '../../api.js';
import type { FileStaging } from '../messages/commands.js';
import { cleanUpAfterSends } from './clean-up.js';
import { download } from './download.js';
import { LocalFiles } from './local-files.js';
import { reportOlderDevices } from './older-devices.js';
import { type TransferDeps, transferRequests } from './requests.js';
import { Staging } from './staging.js';
import { uploadJob } from './upload.js';

/** Uploads as jobs of the outbox, and downloads as streams. */
export function attachments(parts: Omit<TransferDeps, 'request' | 'transfers$'>): {
  commands: Attachments;
  staging: FileStaging;
} {
  const transfers$ = new Subject<Transfer>();
  parts.events.closed$.subscribe({ complete: () => transfers$.complete() });
  const deps = { ...parts, transfers$, request: transferRequests(parts.runtime) };
  const local = new LocalFiles(deps);

  parts.outbox.define({ upload: uploadJob(deps, local) });
  cleanUpAfterSends(deps, local);
  reportOlderDevices(deps);
  return {
    staging: new Staging(deps, local),
    commands: {
      download: (attachment, options) => download(deps, attachment, options),
      transfers$: transfers$.asObservable(),
    },
  };
}
