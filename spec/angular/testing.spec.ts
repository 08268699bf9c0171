import { useTestBed } from './test-bed.js';
import { Component, inject, signal } from '@angular/core';
import { takeUntilDestroyed } from '@angular/core/rxjs-interop';
import { TestBed } from '@angular/core/testing';
import { expect } from 'chai';
import { firstValueFrom, lastValueFrom, NEVER, take, toArray } from 'rxjs';
import { SealstreamError, SealstreamService } from 'sealstream/angular';
import { provideSealstreamTesting, SealstreamTestingController } from 'sealstream/angular/testing';
import { bodiesOf, failureOf } from '../bridge/support.js';

const Inbox = Component({
  template: `{{ sealstream.connection().state }}: {{ texts().join() }} ({{ sealstream.status('thanks')() }})`,
})(
  class {
    sealstream = inject(SealstreamService);
    texts = signal<unknown[]>([]);
    constructor() {
      this.sealstream
        .consume(async (message) => {
          await this.sealstream.markRead([message]);
          await this.sealstream.send(message.sender.account, 'Thanks', { clientMessageId: 'thanks' });
        })
        .pipe(takeUntilDestroyed())
        .subscribe(({ body }) => this.texts.update((texts) => [...texts, body]));
    }
  },
);

describe('sealstream/angular/testing', () => {
  useTestBed();

  let controller: SealstreamTestingController;
  let service: SealstreamService;
  beforeEach(() => {
    TestBed.configureTestingModule({ providers: [provideSealstreamTesting({ account: 'bob' })] });
    [controller, service] = [TestBed.inject(SealstreamTestingController), TestBed.inject(SealstreamService)];
  });

  it('scripts presence, and records blocks, changes of role and the deletion of the account', async () => {
    const states = lastValueFrom(service.presence('Alice').pipe(take(2), toArray()));
    await Promise.all([service.block('Mallory'), service.block({ groupId: 'spam' }), service.unblock('mallory')]);
    controller.setPresence('alice', { state: 'online' });
    expect(await states).to.eql([{ state: 'unknown' }, { state: 'online' }]);
    expect([controller.blocked, await firstValueFrom(service.blocked$)]).to.eql(Array(2).fill([{ groupId: 'spam' }]));

    const { groupId } = await service.groups.create({ title: 'Hike', members: ['alice'] });
    await Promise.all([service.groups.rename(groupId, 'Walk'), service.groups.promote(groupId, ['alice'])]);
    expect(await service.groups.demote(groupId, ['bob'])).to.deep.include({ title: 'Walk', admins: ['alice'] });
    await service.deleteAccount();
    expect([controller.isAccountDeleted, (await failureOf(service.block('x'))).code]).to.eql([true, 'CLIENT_CLOSED']);
  });

  it('serves the files that the test gives it, and checks those that are sent', async () => {
    const file = new File(['hello'], 'note.txt', { type: 'text/plain' });
    const attachment = controller.attachment(file);
    expect(attachment).to.include({ size: 5, name: 'note.txt', contentType: 'text/plain' });
    expect(await new Response(await service.attachments.download(attachment, { offset: 1 })).text()).to.equal('ello');
    expect((await failureOf(service.attachments.download({ ...attachment, id: 'other' }))).code).to.equal(
      'ATTACHMENT_EXPIRED',
    );

    await service.send('bob', '', { attachments: [file] });
    expect((await failureOf(service.send('bob', '', { attachments: [new Blob([])] }))).code).to.equal(
      'INVALID_ARGUMENT',
    );
    expect(controller.sent.map(({ attachments }) => attachments)).to.eql([[file]]);
  });

  it("scripts a component's mail and state, and shows what it sent", async () => {
    const fixture = TestBed.createComponent(Inbox);
    const shown = async () => (await fixture.whenStable(), fixture.nativeElement.textContent);
    const message = await controller.receive('alice', 'Hello');
    expect(await shown()).to.equal('connected: Hello (sent)');
    expect(controller.sent).to.eql([{ to: 'alice', body: 'Thanks', clientMessageId: 'thanks' }]);
    expect(controller.read).to.eql([message]);

    controller.setStatus('thanks', 'read');
    controller.setConnection({ state: 'reconnecting' });
    expect(await shown()).to.equal('reconnecting: Hello (read)');
  });

  it('keeps messages for one consumer at a time, in order', async () => {
    for (const body of ['a', 'b', 'c']) void controller.receive('alice', body);
    let signal!: AbortSignal;
    const stuck = service.consume((_, context) => ((signal = context.signal), NEVER)).subscribe();
    expect(await failureOf(firstValueFrom(service.consume()))).to.include({ code: 'CONSUMER_EXISTS' });
    stuck.unsubscribe();
    expect(signal.aborted).to.equal(true);

    expect(await firstValueFrom(service.consume())).to.include({ body: 'a' });
    expect(bodiesOf(await lastValueFrom(service.consume().pipe(take(2), toArray())))).to.eql(['b', 'c']);
  });

  it('rejects with what the handler threw, and counts the attempts at one id', async () => {
    const thrown = new Error('disk full');
    const fault = firstValueFrom(service.faults$);
    service.consume((_, { attempt }) => attempt === 1 && Promise.reject(thrown)).subscribe();
    expect(await failureOf(controller.receive('alice', 'hi', { id: 'x' }))).to.equal(thrown);
    expect(await fault).to.include({ code: 'HANDLER_FAILED', messageId: 'x' });
    expect(await controller.receive('alice', 'hi', { id: 'x' })).to.include({ id: 'x' });
  });

  it('fails the next send on request', async () => {
    controller.failNextSend(new SealstreamError('MAILBOX_FULL', 'Full'));
    const error = await failureOf(service.send('alice', 'one'));
    const { clientMessageId } = await service.enqueue('alice', 'two');
    expect(error.code).to.equal('MAILBOX_FULL');
    expect([error.clientMessageId, clientMessageId].map((id) => service.status(id)())).to.eql(['failed', 'pending']);
  });

  for (const decide of ['trustIdentity', 'rejectIdentity'] as const) {
    it(`replays a changed identity until ${decide}`, async () => {
      const [first, second] = ['alice', 'carol'].map((account) => ({ account, safetyNumber: '1' }));
      [first, second].forEach((change) => controller.changeIdentity(change));
      await service[decide](first);
      expect(await firstValueFrom(service.identityChanges$)).to.eql(second);
    });
  }

  it('scripts typing, receipts, diagnostics, identities and groups', async () => {
    const seen = Promise.all([firstValueFrom(service.ephemeral$), firstValueFrom(service.receipts$)]);
    controller.receiveEphemeral('alice', '', { contentType: 'typing' });
    controller.receiveReceipt('alice', 'read', ['m1']);
    controller.setDiagnostics({ queueDepth: 7 });
    controller.changeIdentity({ account: 'alice', safetyNumber: '1' });
    const [typing, receipt] = await seen;
    expect([typing.contentType, receipt.kind, service.diagnostics()?.queueDepth]).to.eql(['typing', 'read', 7]);
    expect(await firstValueFrom(service.identityChanges$)).to.include({ account: 'alice' });

    const { groupId } = await service.groups.create({ title: 'Hike', members: ['alice'] });
    await service.groups.addMembers(groupId, ['carol']);
    await service.groups.leave(groupId);
    expect(await service.groups.get(groupId)).to.deep.include({ members: ['alice', 'carol'], isMember: false });
  });
});
