import {
  afterNextRender,
  Component,
  DestroyRef,
  type ElementRef,
  inject,
  input,
  output,
  signal,
  viewChild,
} from '@angular/core';
import { Icon } from './icon';

/** While this is above zero, the conversation is covered. */
export const openDialogs = signal(0);

/** A modal dialog, open for as long as it is in the page. */
@Component({
  selector: 'chat-dialog',
  imports: [Icon],
  template: `
    <dialog #dialog closedby="any" [attr.aria-label]="heading()" (close)="closed.emit()">
      <div class="row">
        <h2 class="grow" dir="auto">{{ heading() }}</h2>
        <button class="icon" aria-label="Close" (click)="close()"><chat-icon name="close" /></button>
      </div>
      <ng-content />
    </dialog>
  `,
})
export class Dialog {
  readonly heading = input.required<string>();
  readonly closed = output();
  private readonly dialog = viewChild.required<ElementRef<HTMLDialogElement>>('dialog');

  constructor() {
    afterNextRender(() => {
      this.dialog().nativeElement.showModal();
      openDialogs.update((count) => count + 1);
    });
    inject(DestroyRef).onDestroy(() => openDialogs.update((count) => count - 1));
  }

  /** Gives the focus back to where it was. */
  close(): void {
    this.dialog().nativeElement.close();
  }
}
