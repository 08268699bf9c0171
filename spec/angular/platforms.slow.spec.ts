import '@angular/compiler';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Component, inject } from '@angular/core';
import { bootstrapApplication } from '@angular/platform-browser';
import { renderApplication } from '@angular/platform-server';
import { expect } from 'chai';
import { provideSealstream, SealstreamService } from 'sealstream/angular';
import { startRelay } from 'sealstream/relay';
import { failureOf } from '../bridge/support.js';

describe('SealstreamService under zone.js', () => {
  for (const kind of ['direct', 'bridged']) {
    it(`runs app code in the zone and a ${kind} client outside it, so the app is stable and exits`, async () => {
      const relay = await startRelay({ port: 0, database: ':memory:' });
      const args = [fileURLToPath(new URL('zone-app.js', import.meta.url)), relay.url, kind];
      const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 60_000 }).finally(relay.close);
      expect(JSON.parse(stdout)).to.eql({
        inZone: { factory: false, consume: false, send: false, handler: true, subscriber: true },
        hasTimers: false,
        text: 'connected ping',
      });
    });
  }
});

describe('SealstreamService in server rendering', () => {
  it('renders as a page that is still connecting does, and makes no client', async () => {
    const events: string[] = [];
    let refusal!: Promise<any>;
    const App = Component({ selector: 'app-root', template: '{{ sealstream.connection().state }}' })(
      class {
        sealstream = inject(SealstreamService);
        constructor() {
          this.sealstream.consume().subscribe({ complete: () => events.push('completed') });
          this.sealstream.startRelaySubscription();
          refusal = failureOf(this.sealstream.send('alice', 'hi'));
        }
      },
    );
    const providers = [provideSealstream((): any => events.push('factory'))];
    const html = await renderApplication((context) => bootstrapApplication(App, { providers }, context), {
      document: '<app-root></app-root>',
    });

    expect(html).to.include('>connecting</app-root>');
    expect([events, (await refusal).code]).to.eql([['completed'], 'UNSUPPORTED']);
  });
});
