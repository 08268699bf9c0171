import { DatePipe } from '@angular/common';
import { Component, inject, signal } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { catchError, EMPTY, exhaustMap, from, merge, Subject, timer } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { Device } from 'sealstream/browser';
import { Chats } from '../chats';
import { Session } from '../session';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';

/** No event tells of a device that has just linked. */
const REFRESH_MS = 2000;

/** The account's devices and block list, and the ways to leave. */
@Component({ selector: 'chat-account', imports: [DatePipe, Problem], templateUrl: './account.html' })
export class Account {
  protected readonly sealstream = inject(SealstreamService);
  protected readonly chats = inject(Chats);
  private readonly session = inject(Session);
  protected readonly action = new Action();
  protected readonly linkCode = signal<string | undefined>(undefined);

  private readonly removed$ = new Subject<void>();
  protected readonly devices = toSignal(
    merge(timer(0, REFRESH_MS), this.removed$).pipe(
      exhaustMap(() => from(this.sealstream.devices.list()).pipe(catchError(() => EMPTY))),
    ),
  );

  protected async link(): Promise<void> {
    this.linkCode.set(await this.sealstream.devices.createLinkCode());
  }

  protected async remove({ deviceId, current }: Device): Promise<void> {
    if (!confirm(current ? 'Remove this browser, and erase its messages?' : 'Remove that device?')) return;
    await this.sealstream.devices.remove(deviceId);
    if (current) await this.session.signOut();
    else this.removed$.next();
  }

  protected async deleteAccount(): Promise<void> {
    if (!confirm('Delete your account, with all its devices? This cannot be undone.')) return;
    await this.sealstream.deleteAccount();
    await this.session.signOut();
  }
}
