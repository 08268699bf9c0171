import { Component, inject, input } from '@angular/core';
import { toObservable, toSignal } from '@angular/core/rxjs-interop';
import { catchError, EMPTY, from, startWith, switchMap } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { Entry } from 'sealstream/browser';
import { explainCode } from '../problems';
import { NamePipe } from '../ui/text';

/** How far one of our own messages has come, for each of its recipients. */
@Component({
  selector: 'chat-delivery',
  imports: [NamePipe],
  template: `
    @for (delivery of deliveries(); track delivery.account) {
      <small [class.danger]="delivery.code">
        <bdi>{{ delivery.account | name }}</bdi>:
        {{ delivery.code ? 'not sent. ' + explainCode(delivery.code) : delivery.state }}
      </small>
    }
  `,
})
export class Delivery {
  readonly entry = input.required<Entry>();
  private readonly sealstream = inject(SealstreamService);
  protected readonly explainCode = explainCode;

  protected readonly deliveries = toSignal(
    toObservable(this.entry).pipe(
      switchMap(({ clientMessageId }) =>
        this.sealstream.receipts$.pipe(
          startWith(null),
          switchMap(() => from(this.sealstream.deliveryOf(clientMessageId)).pipe(catchError(() => EMPTY))),
        ),
      ),
    ),
  );
}
