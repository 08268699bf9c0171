// zone.js patches the globals for good, so this app runs in a process of its own. It prints what it saw.
import 'zone.js/node';
import '@angular/compiler';
import { ApplicationRef, Component, inject, NgZone, PLATFORM_ID, provideZoneChangeDetection } from '@angular/core';
import { TestBed } from '@angular/core/testing';
import { BrowserTestingModule } from '@angular/platform-browser/testing';
import { platformServer, ServerModule } from '@angular/platform-server';
import { firstValueFrom } from 'rxjs';
import { createClient, memoryStore } from 'sealstream';
import { provideSealstream, SealstreamService } from 'sealstream/angular';
import { connectClient, exposeClient } from 'sealstream/bridge';

const [relayUrl, kind] = process.argv.slice(2);
const open = (name) => createClient({ relayUrl, account: `${name}-${kind}`, store: memoryStore() });
const [alice, bob] = [await open('alice'), kind === 'bridged' ? await open('bob') : undefined];
const channel = new MessageChannel();
if (bob) exposeClient(bob, channel.port1);

const inZone = {};
const note = (where) => void (inZone[where] = NgZone.isInAngularZone());
const App = Component({ template: '{{ sealstream.connection().state }} {{ text }}' })(
  class {
    sealstream = inject(SealstreamService);
    text;
    constructor() {
      this.sealstream
        .consume(() => (note('handler'), this.sealstream.send(alice.account, 'pong')))
        .subscribe(({ body }) => (note('subscriber'), (this.text = body)));
    }
  },
);

TestBed.initTestEnvironment([BrowserTestingModule, ServerModule], platformServer());
TestBed.configureTestingModule({
  providers: [
    { provide: PLATFORM_ID, useValue: 'browser' },
    provideZoneChangeDetection(),
    provideSealstream(async () => {
      note('factory');
      const client = await (bob ? connectClient(channel.port2) : open('bob'));
      return {
        ...client,
        consume: (handler) => (note('consume'), client.consume(handler)),
        send: (...args) => (note('send'), client.send(...args)),
      };
    }),
  ],
});
const fixture = TestBed.createComponent(App);
fixture.autoDetectChanges();
const service = TestBed.inject(SealstreamService);
await service.groups.list();
await Promise.all([firstValueFrom(service.messages$), alice.send(`bob-${kind}`, 'ping')]);
await TestBed.inject(ApplicationRef).whenStable();
const hasTimers = TestBed.inject(NgZone).hasPendingMacrotasks;
console.log(JSON.stringify({ inZone, hasTimers, text: fixture.nativeElement.textContent }));

TestBed.resetTestingModule();
await Promise.all([alice.close(), bob?.close()]);
