import { useTestBed } from './test-bed.js';
import { Component, inject, signal } from '@angular/core';
import { TestBed } from '@angular/core/testing';
import { expect } from 'chai';
import { firstValueFrom, Subject } from 'rxjs';
import { provideSealstream, SealstreamService } from 'sealstream/angular';
import { provideSealstreamTesting, SealstreamTestingController } from 'sealstream/angular/testing';
import { failureOf } from '../bridge/support.js';

const Chat = Component({
  template: `@for (each of sealstream.conversationList(); track $index) {{{ each.unread }}}|@for (entry of entries(); track entry.id) {{{ entry.body }}{{ entry.reactions[0]?.emoji }}:{{ entry.state }},}`,
})(
  class {
    sealstream = inject(SealstreamService);
    open = signal<any>(undefined);
    limit = signal(50);
    entries = this.sealstream.timeline(this.open, () => ({ limit: this.limit() }));
  },
);

describe('conversations in Angular', () => {
  useTestBed();

  function render(providers) {
    TestBed.configureTestingModule({ providers: [providers] });
    const fixture = TestBed.createComponent(Chat);
    const text = async () => (await fixture.whenStable(), fixture.nativeElement.textContent.replace(/\s/g, ''));
    return { fixture, chat: fixture.componentInstance, text };
  }

  it('render the list, and the timeline of whichever conversation is open, from a seeded history', async () => {
    const { chat, text } = render(provideSealstreamTesting({ history: true }));
    const [controller, { sealstream }] = [TestBed.inject(SealstreamTestingController), chat];
    controller.seedHistory('alice', [
      { body: 'a', from: 'me', state: 'read' },
      { body: 'b', unread: true },
    ]);
    controller.seedHistory({ groupId: 'club' }, [
      { body: 'c', from: 'carol', reactions: [{ account: 'me', emoji: '🎉' }] },
    ]);
    expect(await text()).to.equal('01|');
    chat.open.set({ groupId: 'club' });
    expect(await text()).to.equal('01|c🎉:,');
    chat.open.set('alice');
    expect(chat.entries()).to.eql([]);
    expect(await text()).to.equal('01|a:read,b:,');

    const received = await controller.receive('alice', 'd');
    const { clientMessageId } = await sealstream.enqueue('alice', 'e');
    chat.limit.set(2);
    expect(await text()).to.equal('20|d:,e:pending,');
    await sealstream.react(received, '👍');
    await sealstream.conversations.markRead('alice');
    controller.setStatus(clientMessageId, 'delivered');
    controller.receiveUpdate({ kind: 'edit', body: 'D', messageId: received.id, from: received.sender, at: 1 });
    expect(await text()).to.equal('00|D👍:,e:delivered,');
    expect([controller.read.length, controller.updated.map(({ kind }) => kind)]).to.eql([2, ['reaction']]);
    expect((await sealstream.conversations.search('d')).map(({ id }) => id)).to.eql([received.id]);

    await sealstream.retract(chat.entries()[1]);
    await sealstream.conversations.remove('alice', [received.id]);
    expect(await text()).to.equal('00|b:,:delivered,');
    expect(await failureOf(sealstream.edit(received, 'not mine'))).to.include({ code: 'INVALID_ARGUMENT' });
    expect(await failureOf(firstValueFrom(sealstream.consume()))).to.include({ code: 'CONSUMER_EXISTS' });
  });

  it('subscribe to one timeline at a time, keep its entries while a larger one loads, and end with the component', async () => {
    const asked: Subject<unknown>[] = [];
    const conversations = { list$: new Subject(), timeline: () => asked[asked.push(new Subject()) - 1] };
    const { fixture, chat, text } = render(
      provideSealstream(() => ({ consume() {}, close: async () => {}, conversations }) as any),
    );
    chat.open.set({ groupId: 'club' });
    await text();
    asked[0].next([{ id: 'a', body: 'a', reactions: [] }]);
    chat.open.set({ groupId: 'club' });
    await text();
    chat.limit.set(100);
    expect([await text(), asked.map(({ observed }) => observed)]).to.eql(['|a:,', [false, true]]);
    fixture.destroy();
    expect(asked[1].observed).to.equal(false);
  });

  it('say on faults$ that the history is off', async () => {
    const { text } = render(provideSealstreamTesting());
    const fault = firstValueFrom(TestBed.inject(SealstreamService).faults$);
    expect(await text()).to.equal('|');
    expect(await fault).to.include({ code: 'UNSUPPORTED' });
  });
});
