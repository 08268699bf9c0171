import { EventEmitter } from 'node:events';
import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, NEVER, Subject } from 'rxjs';
import * as inNode from 'sealstream/bridge';
import * as inBrowser from '../../src/entries/bridge.js';
import { useRealClients } from './real-clients.js';
import { failureOf } from './support.js';

const { exposeClient } = inNode;
const { connectClient } = inBrowser;

/** Electron's MessagePortMain: an EventEmitter, whose messages wait for `start()` and come wrapped in an event. */
function asMainPort(port: MessagePort) {
  const main = new EventEmitter();
  return Object.assign(main, {
    postMessage: (message: unknown) => port.postMessage(message),
    close: () => port.close(),
    start: () => {
      port.addEventListener('message', ({ data }) => main.emit('message', { data, ports: [] }));
      port.addEventListener('close', () => main.emit('close'));
    },
  });
}

describe('the bridge over a real MessageChannel', () => {
  const real = useRealClients();

  for (const [shape, wrap] of [
    ['a MessagePort', (port: MessagePort) => port],
    ["Electron's MessagePortMain", asMainPort],
  ] as const) {
    const openWindow = async () => {
      const { port1, port2 } = new MessageChannel();
      const exposed = exposeClient(real.bob, wrap(port1));
      const page = await connectClient(port2);
      real.later(page.close);
      return { page, exposed, port2 };
    };

    it(`talks both ways through ${shape}`, async () => {
      const { page } = await openWindow();
      page.consume((message, { client }) => client.send('alice', `${message.body} yourself`)).subscribe();
      await real.alice.send('bob', 'hello');
      expect(await firstValueFrom(real.alice.consume())).to.include({ body: 'hello yourself' });
    });

    it(`hands a message on when a reload closes ${shape} under its handler`, async () => {
      const before = await openWindow();
      const started$ = new Subject();
      before.page.consume((message) => (started$.next(message), NEVER)).subscribe();
      const [{ id }] = await Promise.all([real.alice.send('bob', 'hello'), firstValueFrom(started$)]);
      before.port2.close();
      await new Promise((resolve) => before.exposed.add(() => resolve(undefined)));

      const after = await openWindow();
      expect(await firstValueFrom(after.page.consume())).to.include({ id, body: 'hello' });
    });

    it(`tells the page when the host lets go of ${shape}`, async () => {
      const { page, exposed } = await openWindow();
      exposed.unsubscribe();
      expect(await lastValueFrom(page.connection$)).to.eql({ state: 'stopped', reason: 'bridge' });
    });
  }

  it('exports the same names in Node and in browsers', async () => {
    expect(Object.keys(inBrowser)).to.have.members(Object.keys(inNode));
    const hosting = inBrowser.exposeClientOnSocket(real.bob, { origins: ['http://localhost:4200'] });
    expect(await failureOf(hosting)).to.include({ code: 'UNSUPPORTED' });
  });
});
