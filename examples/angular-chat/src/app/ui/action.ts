import { computed, effect, inject, signal } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import { codeOf, explain } from '../problems';

/** Runs a component's commands, and holds what it shows about them. Create it in an injection context. */
export class Action {
  private readonly running = signal(0);
  private readonly error = signal<unknown>(undefined);

  readonly isBusy = computed(() => this.running() > 0);
  /** Why the last command failed. It goes with the next command, or when the connection that it lacked is back. */
  readonly problem = computed(() => (this.error() === undefined ? undefined : explain(this.error())));

  constructor() {
    const { connection } = inject(SealstreamService);
    effect(() => {
      if (connection().state !== 'connected') return;
      this.error.update((error: unknown) => (codeOf(error)?.startsWith('RELAY_') ? undefined : error));
    });
  }

  /** Resolves to whether the command succeeded. */
  async run(command: Promise<unknown>): Promise<boolean> {
    this.clear();
    this.running.update((count) => count + 1);
    try {
      await command;
      return true;
    } catch (error) {
      this.error.set(error);
      return false;
    } finally {
      this.running.update((count) => count - 1);
    }
  }

  clear(): void {
    this.error.set(undefined);
  }
}
