import { inject, provideBrowserGlobalErrorListeners } from '@angular/core';
import { bootstrapApplication } from '@angular/platform-browser';
import { provideSealstream } from 'sealstream/angular';
import { App } from './app/app';
import { Session } from './app/session';

void bootstrapApplication(App, {
  providers: [provideBrowserGlobalErrorListeners(), provideSealstream(() => inject(Session).client$)],
});
