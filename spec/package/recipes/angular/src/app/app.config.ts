import type { ApplicationConfig } from '@angular/core';
import { provideSealstream } from 'sealstream/angular';
import { browserStore, createClient } from 'sealstream/browser';

export const appConfig: ApplicationConfig = {
  providers: [
    provideSealstream(() =>
      createClient({
        relayUrl: new URLSearchParams(location.search).get('relay')!,
        account: 'bob',
        store: browserStore('bob'),
        worker: () => new Worker(new URL('./sealstream.worker', import.meta.url), { type: 'module' }),
      }),
    ),
  ],
};
