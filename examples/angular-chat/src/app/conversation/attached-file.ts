import { Component, computed, effect, inject, input, signal, untracked } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { filter } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { Attachment } from 'sealstream/browser';
import { Action } from '../ui/action';
import { Icon } from '../ui/icon';
import { Problem } from '../ui/problem';
import { visibleName } from '../ui/text';

/** The sender chooses the type. Any other, such as SVG or HTML, could run scripts in this page's origin. */
const PHOTO_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp', 'image/avif'];
const MAX_PHOTO_BYTES = 10_000_000;
const URL_LIFE_MS = 60_000;
const SIZES = new Intl.NumberFormat('en', { notation: 'compact', style: 'unit', unit: 'byte', unitDisplay: 'narrow' });

/** A photo, which loads by itself, or any other file, which is downloaded when it is asked for. */
@Component({
  selector: 'chat-attached-file',
  imports: [Icon, Problem],
  template: `
    @if (isPhoto()) {
      <div class="photo">
        @if (photoUrl(); as url) {
          <img [src]="url" [alt]="name()" (error)="isBroken.set(true)" />
        } @else {
          <small>Loading the photo…</small>
        }
      </div>
    }
    <button class="file" [attr.aria-disabled]="saving.isBusy()" (click)="saving.isBusy() || saving.run(save())">
      <chat-icon name="file" />
      <span class="grow"
        ><span class="unseen">Save </span><bdi>{{ name() }}</bdi></span
      >
      <small>{{ size() }}</small>
    </button>
    @if (transfer(); as now) {
      @if (now.bytes < now.size && !saving.problem()) {
        <progress
          [value]="now.bytes"
          [max]="now.size"
          [attr.aria-label]="now.direction === 'up' ? 'Upload' : 'Download'"
        ></progress>
      }
    }
    <chat-problem [of]="saving" />
  `,
})
export class AttachedFile {
  readonly attachment = input.required<Attachment>();
  private readonly sealstream = inject(SealstreamService);
  protected readonly saving = new Action();

  private readonly id = computed(() => this.attachment().id);
  protected readonly name = computed(() => visibleName(this.attachment().name ?? 'File'));
  protected readonly size = computed(() => SIZES.format(this.attachment().size));
  protected readonly transfer = toSignal(
    this.sealstream.attachments.transfers$.pipe(filter(({ id }) => id === this.id())),
  );

  protected readonly photoUrl = signal<string | undefined>(undefined);
  protected readonly isBroken = signal(false);
  protected readonly isPhoto = computed(() => {
    const { contentType, size } = this.attachment();
    return PHOTO_TYPES.includes(contentType) && size <= MAX_PHOTO_BYTES && !this.isBroken();
  });

  constructor() {
    effect((onCleanup) => {
      if (!this.isPhoto()) return;
      const gone = new AbortController();
      onCleanup(() => gone.abort());
      untracked(() => this.showPhoto(gone.signal)).catch(() => this.isBroken.set(true));
    });
  }

  protected async save(): Promise<void> {
    const href = URL.createObjectURL(await this.download('application/octet-stream'));
    Object.assign(document.createElement('a'), { href, download: this.name() }).click();
    setTimeout(() => URL.revokeObjectURL(href), URL_LIFE_MS);
  }

  private async showPhoto(gone: AbortSignal): Promise<void> {
    const photo = await this.download(this.attachment().contentType, gone);
    gone.throwIfAborted();
    const url = URL.createObjectURL(photo);
    gone.addEventListener('abort', () => URL.revokeObjectURL(url));
    this.photoUrl.set(url);
  }

  private async download(type: string, signal?: AbortSignal): Promise<Blob> {
    const chunks: Uint8Array[] = [];
    const stream = await this.sealstream.attachments.download(this.attachment(), { signal });
    // Not through a Response, which would hide the code of a failure.
    await stream.pipeTo(new WritableStream({ write: (chunk) => void chunks.push(chunk) }));
    return new Blob(chunks as BlobPart[], { type });
  }
}
