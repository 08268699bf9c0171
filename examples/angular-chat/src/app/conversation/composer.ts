import {
  afterNextRender,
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
import type { Entry } from 'sealstream/browser';
import type { Chat } from '../chats';
import { Typing } from '../typing';
import { Action } from '../ui/action';
import { Icon } from '../ui/icon';
import { Problem } from '../ui/problem';
import { PreviewPipe, textOf } from '../ui/text';
import { type Draft, Drafts } from './drafts';

const TIMERS = [
  { label: '10 seconds', ms: 10_000 },
  { label: '5 minutes', ms: 300_000 },
  { label: '1 day', ms: 86_400_000 },
  { label: '1 week', ms: 604_800_000 },
];
/** A phone's keyboard has no Shift+Enter, and covers half of the conversation. */
const isTouchScreen = (): boolean => matchMedia('(pointer: coarse)').matches;

@Component({
  selector: 'chat-composer',
  imports: [Icon, PreviewPipe, Problem],
  templateUrl: './composer.html',
  // Until `enqueue` resolves, which takes a while for a large file, only this page has the message.
  host: { '(window:beforeunload)': 'action.isBusy() ? $event.preventDefault() : null' },
})
export class Composer {
  readonly chat = input.required<Chat>();
  readonly sent = output();
  private readonly sealstream = inject(SealstreamService);
  private readonly drafts = inject(Drafts);
  private readonly typing = inject(Typing);
  private readonly field = viewChild.required<ElementRef<HTMLTextAreaElement>>('field');

  protected readonly action = new Action();
  protected readonly timers = TIMERS;
  protected readonly draft = computed(() => this.drafts.of(this.chat().key)());
  protected readonly timer = computed(() => TIMERS.find(({ ms }) => ms === this.draft().expiresInMs));

  constructor() {
    afterRenderEffect(() => this.show(this.draft()));
    afterNextRender(() => isTouchScreen() || this.field().nativeElement.focus());
  }

  reply(replyTo: Entry): void {
    this.change({ replyTo, edit: undefined });
    this.field().nativeElement.focus();
  }

  edit(entry: Entry): void {
    this.change({ edit: { entry, text: textOf(entry) } });
    this.field().nativeElement.focus();
  }

  protected type(text: string): void {
    const { edit } = this.draft();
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
    if (!(event as KeyboardEvent).isComposing && !isTouchScreen()) void this.submit(event);
  }

  /** The field is free at once for the next message. If the outbox refuses this one, it comes back. */
  protected async submit(event: Event): Promise<void> {
    event.preventDefault();
    const draft = this.drafts.of(this.chat().key);
    const { text, files, replyTo, edit, expiresInMs } = draft();
    if (edit) {
      const isSaved = await this.action.run(this.saveEdit(edit.entry, edit.text));
      if (isSaved) this.change({ edit: undefined });
      return;
    }
    if (!text.trim() && files.length === 0) return;

    this.change({ text: '', files: [], replyTo: undefined });
    this.sent.emit();
    const options = { attachments: files, replyTo: replyTo?.id, expiresInMs };
    if (await this.action.run(this.sealstream.enqueue(this.chat().with, text, options))) return;
    draft.update((now) => ({
      ...now,
      text: [text, now.text].filter(Boolean).join('\n'),
      files: [...files, ...now.files],
      replyTo,
    }));
  }

  protected change(changes: Partial<Draft>): void {
    this.action.clear();
    this.drafts.of(this.chat().key).update((draft) => ({ ...draft, ...changes }));
    this.show(this.draft());
  }

  private async saveEdit(entry: Entry, text: string): Promise<void> {
    if (!text.trim() && !entry.attachments) throw new Error('A message cannot be empty. You can delete it instead.');
    if (text !== entry.body) await this.sealstream.edit(entry, text);
  }

  /** Not a binding, which would wait for the next rendering and so lose a race with the next key. */
  private show({ text, edit }: Draft): void {
    const field = this.field().nativeElement;
    if (field.value !== (edit?.text ?? text)) field.value = edit?.text ?? text;
  }
}
