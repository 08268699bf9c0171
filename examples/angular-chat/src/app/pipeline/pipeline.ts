import { DecimalPipe } from '@angular/common';
import { Component, computed, inject } from '@angular/core';
import { toSignal } from '@angular/core/rxjs-interop';
import { bufferTime, scan } from 'rxjs';
import { SealstreamService } from 'sealstream/angular';
import { ECHO } from '../chats';
import { Action } from '../ui/action';
import { Icon } from '../ui/icon';
import { Problem } from '../ui/problem';

const BARS = 30;
const BAR_MS = 1000;

const WAIT_NAMES = {
  reconnect: 'Reconnect',
  recovery: 'Recovery pull',
  'failed-work': 'Retry failed work',
  'failed-pull': 'Retry the pull',
  'lost-ack': 'Retry a lost ack',
};

/** Shows `diagnostics`, live, with two controls that make a backlog. */
@Component({
  selector: 'chat-pipeline',
  imports: [DecimalPipe, Icon, Problem],
  templateUrl: './pipeline.html',
})
export class Pipeline {
  private readonly sealstream = inject(SealstreamService);
  protected readonly action = new Action();
  /** From the client's own state, which all tabs share. */
  protected readonly isReceiving = computed(() => this.sealstream.connection().state !== 'stopped');
  protected readonly diagnostics = this.sealstream.diagnostics;
  protected readonly waitNames = WAIT_NAMES;

  /** Messages handled in each of the last seconds. */
  protected readonly rates = toSignal(
    this.sealstream.messages$.pipe(
      bufferTime(BAR_MS),
      scan((rates, { length }) => [...rates.slice(1), length], Array<number>(BARS).fill(0)),
    ),
    { initialValue: Array<number>(BARS).fill(0) },
  );
  protected readonly peak = computed(() => Math.max(...this.rates()));

  protected async toggleReceiving(): Promise<void> {
    if (this.isReceiving()) await this.sealstream.stopRelaySubscription();
    else this.sealstream.startRelaySubscription();
  }

  protected askForBurst(): Promise<unknown> {
    return this.sealstream.enqueue(ECHO, '/burst');
  }
}
