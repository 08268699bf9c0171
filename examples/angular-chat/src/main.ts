import { inject, provideBrowserGlobalErrorListeners } from '@angular/core';
import { bootstrapApplication } from '@angular/platform-browser';
import { provideSealstream } from 'sealstream/angular';
import { connectClientOnSocket } from 'sealstream/bridge';
import { App } from './app/app';
import { Host } from './app/host';

void bootstrapApplication(App, {
  providers: [
    provideBrowserGlobalErrorListeners(),
    provideSealstream(() => {
      const host = inject(Host);
      return connectClientOnSocket(() => host.bridgeAddress());
    }),
  ],
});
