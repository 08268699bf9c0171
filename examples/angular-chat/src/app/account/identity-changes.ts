import { Component, inject, signal } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { debounceTime, fromEvent, merge, scan, startWith, switchMap } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import type { IdentityChange } from 'sealstream/browser';
import { Action } from '../ui/action';
import { Dialog } from '../ui/dialog';
import { Problem } from '../ui/problem';
import { SafetyNumber } from '../ui/safety-number';
import { NamePipe } from '../ui/text';

const NONE: readonly IdentityChange[] = [];
/** Long enough for the changes to be replayed, so that their notices do not blink. */
const REPLAY_MS = 200;

/** Asks about each contact whose key has changed. Until the answer, messages wait in both directions. */
@Component({
  selector: 'chat-identity-changes',
  imports: [Dialog, NamePipe, Problem, SafetyNumber],
  templateUrl: './identity-changes.html',
})
export class IdentityChanges {
  protected readonly sealstream = inject(SealstreamService);
  protected readonly action = new Action();
  protected readonly reviewed = signal<IdentityChange | undefined>(undefined);

  /** Two channels of one name, since a channel does not hear itself: an answer in any tab reaches all tabs. */
  private readonly answers = new BroadcastChannel('identity answers');
  private readonly answered$ = fromEvent(new BroadcastChannel(this.answers.name), 'message');

  /** `identityChanges$` replays those that have no answer yet, so each answer calls for a new subscription. */
  protected readonly changes = toSignal(
    merge(this.answered$, this.sealstream.connection$).pipe(
      switchMap(() =>
        this.sealstream.identityChanges$.pipe(
          scan((changes, change) => [...changes.filter(({ account }) => account !== change.account), change], NONE),
          startWith(NONE),
        ),
      ),
      debounceTime(REPLAY_MS),
    ),
    { initialValue: NONE },
  );

  protected async answer(command: Promise<void>): Promise<void> {
    if (await this.action.run(command)) this.reviewed.set(undefined);
    this.answers.postMessage(null);
  }
}
