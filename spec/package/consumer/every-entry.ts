import { inject } from '@angular/core';
import { interval, type Observable } from 'rxjs';
import { createClient, type DecryptedEnvelope, memoryStore } from 'sealstream';
import { provideSealstream, SealstreamService } from 'sealstream/angular';
import { provideSealstreamTesting } from 'sealstream/angular/testing';
import { connectClient, exposeClient } from 'sealstream/bridge';
import * as browser from 'sealstream/browser';
import { hostedMailbox, type MailboxEvent, subscribeMailbox } from 'sealstream/mailbox';
import { deadline } from 'sealstream/operators';
import { startRelay } from 'sealstream/relay';
import { inWorld } from 'sealstream/testing';
import type {} from 'sealstream/worker';

const { url: relayUrl } = await startRelay({ port: 0, database: ':memory:' });
const client = await createClient({ relayUrl, account: 'alice', store: memoryStore() });
const { port1, port2 } = new MessageChannel();
exposeClient(client, port1);

export const providers = [provideSealstream(() => connectClient(port2)), provideSealstreamTesting()];
export const inPage = provideSealstream(() =>
  browser.createClient({ relayUrl, account: 'bob', store: browser.browserStore('bob'), worker: () => new Worker('') }),
);
export const messages$: Observable<DecryptedEnvelope> = inject(SealstreamService).messages$;
export const events$: Observable<MailboxEvent> = subscribeMailbox(hostedMailbox({ relayUrl, getToken: () => '' }), {
  onEnvelope: ({ messageId }) => messageId.length,
});

// Each of these would pass if a type had decayed to `any`.
// @ts-expect-error A body is text or bytes.
await client.send('bob', 1);
// @ts-expect-error A port is a number.
await startRelay({ port: '80' });
// @ts-expect-error The world's clients are typed too.
await inWorld(async (world) => void (await world.client('bob')).sned);
// @ts-expect-error So is an operator.
interval(1).pipe(deadline('soon'));
