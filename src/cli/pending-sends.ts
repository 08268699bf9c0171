import { firstValueFrom } from 'rxjs';
import type { SealstreamError } from '../entries/index.js';
import type { Session } from './account.js';
import { complain, counted } from './terminal-text.js';

const EXIT_PENDING = 3;

/** The sends of this command that the outbox has taken over, until it says how they ended. */
export class PendingSends {
  readonly #reasons = new Map<string | undefined, SealstreamError>();
  #failed = 0;

  constructor(private readonly session: Session) {
    session.client.outbox$.subscribe(({ clientMessageId, state }) => {
      if (state !== 'pending' && this.#reasons.delete(clientMessageId) && state === 'failed') this.#failed++;
    });
  }

  get isEmpty(): boolean {
    return this.#reasons.size === 0;
  }

  add(error: SealstreamError): void {
    this.#reasons.set(error.clientMessageId, error);
  }

  /** Says what is left in the outbox, an earlier command's sends included, and sets the exit code. */
  async report(): Promise<void> {
    const { client, explain } = this.session;
    const { pendingSends } = await firstValueFrom(client.diagnostics$);
    const [reason] = this.#reasons.values();
    if (pendingSends > 0) {
      const why = reason && reason.code !== 'CLIENT_STOPPED' ? ` ${explain(reason)}` : '';
      complain(
        `${counted(pendingSends, 'message')} pending, and kept for 24 hours. Do not send again: ` +
          `this account's next command will.${why}`,
      );
      if (reason) process.exitCode = EXIT_PENDING;
    }
    if (this.#failed === 0) return;
    complain(`${counted(this.#failed, 'pending message')} could not be sent after all`);
    process.exitCode = 1;
  }
}
