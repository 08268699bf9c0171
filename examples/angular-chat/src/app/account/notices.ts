import { Component, inject, signal } from '@angular/core';
import { takeUntilDestroyed, toSignal } from '@angular/core/rxjs-interop';
import { filter, map, merge } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { Session } from '../session';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';

/** What a person needs to know of the client's state. Other faults are for developers, and stay in the console. */
@Component({ selector: 'chat-notices', imports: [Problem], templateUrl: './notices.html', host: { role: 'status' } })
export class Notices {
  protected readonly sealstream = inject(SealstreamService);
  protected readonly session = inject(Session);
  protected readonly action = new Action();
  protected readonly hasLostMessages = signal(false);

  /** From a write that failed until the history next changes. */
  protected readonly isStoreFailing = toSignal(
    merge(
      this.sealstream.faults$.pipe(
        filter(({ code }) => code === 'STORE_FAILED'),
        map(() => true),
      ),
      this.sealstream.conversations.list$.pipe(map(() => false)),
    ),
  );

  constructor() {
    this.sealstream.faults$
      .pipe(
        filter(({ code }) => code === 'MESSAGE_LOST' || code === 'MESSAGE_EXPIRED'),
        takeUntilDestroyed(),
      )
      .subscribe(() => this.hasLostMessages.set(true));
  }
}
