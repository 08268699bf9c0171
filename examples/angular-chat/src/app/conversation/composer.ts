import {
  afterRenderEffect,
  Component,
  computed,
  type ElementRef,
  inject,
  input,
  output,
  viewChild,
} from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Entry, SealstreamError } from 'sealstream/browser';
import type { Chat } from '../chats';
import { explain } from '../problems';
import { Typing } from '../typing';
import { Icon } from '../ui/icon';
import { PreviewPipe, textOf } from '../ui/text';
import { type Draft, Drafts } from './drafts';

const TIMERS = [
  { label: '10 seconds', ms: 10_000 },
  { label: '5 minutes', ms: 300_000 },
  { label: '1 day', ms: 86_400_000 },
  { label: '1 week', ms: 604_800_000 },
];
const DOUBLE_PRESS_MS = 1000;

/** A phone's keyboard has no Shift+Enter, and covers half of the conversation. */
export const isTouchScreen = (): boolean => matchMedia('(pointer: coarse)').matches;

@Component({ selector: 'chat-composer', imports: [Icon, PreviewPipe], templateUrl: './composer.html' })
export class Composer {
  readonly chat = input.required<Chat>();
  /** The messages that are loaded. */
  readonly entries = input.required<readonly Entry[]>();
  readonly sent = output();
  private readonly sealstream = inject(SealstreamService);
  private readonly drafts = inject(Drafts);
  private readonly typing = inject(Typing);
  private readonly field = viewChild.required<ElementRef<HTMLTextAreaElement>>('field');

  protected readonly timers = TIMERS;
  private readonly stored = computed(() => this.drafts.of(this.chat().key));
  protected readonly draft = computed(() => this.stored()());
  protected readonly timer = computed(() => TIMERS.find(({ ms }) => ms === this.draft().expiresInMs));
  /** The message that is being edited or answered. */
  protected readonly subject = computed(() => {
    const { edit, replyTo } = this.draft();
    return this.entries().find(({ id }) => id === (edit?.id ?? replyTo));
  });
  /** Saving an edit brings back the text that was waiting, which a second press must not send. */
  private editSavedAt = -Infinity;

  constructor() {
    afterRenderEffect(() => this.show(this.draft()));
  }

  focus(): void {
    this.field().nativeElement.focus();
  }

  reply({ id }: Entry): void {
    this.change({ replyTo: id, edit: undefined });
    this.focus();
  }

  edit(entry: Entry): void {
    this.change({ edit: { id: entry.id, text: textOf(entry) } });
    this.focus();
  }

  protected type(text: string): void {
    const { edit } = this.draft();
    this.editSavedAt = -Infinity;
    this.change(edit ? { edit: { ...edit, text } } : { text });
    if (text) this.typing.announce(this.chat().with);
  }

  protected attach(files: FileList | null | undefined): void {
    if (files?.length) this.change({ files: [...this.draft().files, ...Array.from(files)] });
  }

  protected detach(index: number): void {
    this.change({ files: this.draft().files.toSpliced(index, 1) });
  }

  protected cancel(): void {
    this.change(this.draft().edit ? { edit: undefined } : { replyTo: undefined });
  }

  /** Enter also ends a word in an input method, as for Japanese. */
  protected onEnter(event: Event): void {
    if (!(event as KeyboardEvent).isComposing && !isTouchScreen()) this.submit(event);
  }

  /** The field is free at once for the next message. What the outbox refuses comes back into the draft. */
  protected submit(event: Event): void {
    event.preventDefault();
    const { text, files, edit } = this.draft();
    if (edit) return this.saveEdit(edit);
    const isDoublePress = performance.now() - this.editSavedAt < DOUBLE_PRESS_MS;
    if ((text.trim() || files.length > 0) && !isDoublePress) this.send(this.draft());
  }

  protected change(changes: Partial<Draft>): void {
    this.stored().update((draft) => ({ ...draft, failure: undefined, ...changes }));
    this.show(this.draft());
  }

  private send({ text, files, replyTo, expiresInMs, failure }: Draft): void {
    const draft = this.stored();
    const options = { attachments: files, replyTo, expiresInMs, clientMessageId: failure?.clientMessageId };
    this.change({ text: '', files: [], replyTo: undefined });
    this.sent.emit();

    this.drafts.whileSending(this.sealstream.enqueue(this.chat().with, text, options)).catch((error: SealstreamError) =>
      draft.update((now) => ({
        ...now,
        text: [text, now.text].filter(Boolean).join('\n'),
        files: [...files, ...now.files],
        replyTo,
        failure: {
          problem: explain(error),
          clientMessageId: now.text || now.files.length > 0 ? undefined : error.clientMessageId,
        },
      })),
    );
  }

  private saveEdit(edit: { id: string; text: string }): void {
    const [draft, entry] = [this.stored(), this.subject()];
    const refuse = (problem: string): void => draft.update((now) => ({ ...now, edit, failure: { problem } }));
    if (!entry || entry.retracted) return refuse('That message is no longer here, so it cannot be edited.');
    if (!edit.text.trim() && !entry.attachments) return refuse('A message cannot be empty. You can delete it instead.');

    this.change({ edit: undefined });
    this.editSavedAt = performance.now();
    if (edit.text === entry.body) return;
    this.drafts.whileSending(this.sealstream.edit(entry, edit.text)).catch((error) => refuse(explain(error)));
  }

  /** Not a binding, which would wait for the next rendering and so lose a race with the next key. */
  private show({ text, edit }: Draft): void {
    const field = this.field().nativeElement;
    if (field.value !== (edit?.text ?? text)) field.value = edit?.text ?? text;
  }
}
