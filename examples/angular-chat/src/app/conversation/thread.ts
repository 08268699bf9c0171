import { DatePipe } from '@angular/common';
import { afterNextRender, Component, computed, inject, input, signal, viewChild } from '@angular/core';
import { toObservable, toSignal } from '@angular/core/rxjs-interop';
import { catchError, of, switchMap } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { type Chat, Chats } from '../chats';
import { Action } from '../ui/action';
import { Avatar } from '../ui/avatar';
import { Dialog } from '../ui/dialog';
import { Icon } from '../ui/icon';
import { Problem } from '../ui/problem';
import { Composer, isTouchScreen } from './composer';
import { Details } from './details';
import { Timeline } from './timeline';

/** One conversation: its header, its messages and the composer. */
@Component({
  selector: 'chat-thread',
  imports: [Avatar, Composer, DatePipe, Details, Dialog, Icon, Problem, Timeline],
  templateUrl: './thread.html',
})
export class Thread {
  readonly chat = input.required<Chat>();
  protected readonly sealstream = inject(SealstreamService);
  protected readonly chats = inject(Chats);
  protected readonly composer = viewChild(Composer);
  private readonly timeline = viewChild.required(Timeline);
  protected readonly action = new Action();
  protected readonly showsDetails = signal(false);

  /** A watch keeps its last state while the connection is down, so there is none then. */
  private readonly watched = computed(() => this.sealstream.connection().state === 'connected' && this.chat().account);
  protected readonly presence = toSignal(
    toObservable(this.watched).pipe(
      switchMap((account) =>
        account ? this.sealstream.presence(account).pipe(catchError(() => of(undefined))) : of(undefined),
      ),
    ),
  );

  constructor() {
    afterNextRender(() => ((isTouchScreen() ? undefined : this.composer()) ?? this.timeline()).focus());
  }
}
