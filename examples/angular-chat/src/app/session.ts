import { Injectable, signal } from '@angular/core';
import { defer, firstValueFrom, ReplaySubject, retry } from 'rxjs';
import { browserStore, createClient, deleteBrowserStore, type Messenger } from 'sealstream/browser';
import { codeOf } from './problems';

const ACCOUNT = 'account';

const readConfig = (): Promise<{ relayUrl: string }> =>
  firstValueFrom(defer(async () => (await fetch('config.json')).json()).pipe(retry({ delay: 1000 })));

/** Opens the client, and remembers whose browser this is. */
@Injectable({ providedIn: 'root' })
export class Session {
  readonly client$ = new ReplaySubject<Messenger>(1);
  /** The name under which this browser is signed in. It also names the store. */
  readonly account = signal(localStorage.getItem(ACCOUNT));

  constructor() {
    // Another tab has signed in or out.
    addEventListener('storage', ({ key }) => key === ACCOUNT && location.reload());
  }

  /** An empty store registers the name, or joins its account with `linkCode`. A used store needs no network. */
  async open(account: string, linkCode?: string): Promise<void> {
    try {
      const client = await createClient({
        relayUrl: (await readConfig()).relayUrl,
        account,
        linkCode,
        store: browserStore(account),
        worker: () => new Worker(new URL('./sealstream.worker', import.meta.url), { type: 'module' }),
        history: true,
        sharePresence: true,
        deviceName: /Firefox|Edg|Chrome|Safari/.exec(navigator.userAgent)?.[0],
      });
      this.client$.next(client);
      localStorage.setItem(ACCOUNT, account);
      this.account.set(account);
    } catch (error) {
      // After any other failure the store must stay, since the Relay may have registered its keys.
      if (codeOf(error) === 'ACCOUNT_EXISTS' || codeOf(error) === 'LINK_CODE_INVALID')
        await deleteBrowserStore(account);
      if (codeOf(error) === 'ACCOUNT_DELETED') await this.signOut();
      throw error;
    }
  }

  /** Unlike `account`, this knows at once of a sign-out, in any tab. */
  isSignedIn(): boolean {
    return localStorage.getItem(ACCOUNT) !== null;
  }

  /** Erases this browser's keys, messages and drafts, and goes back to the first screen. */
  async signOut(): Promise<void> {
    const account = this.account();
    if (account !== null) await deleteBrowserStore(account);
    localStorage.removeItem(ACCOUNT);
    history.replaceState(null, '');
    location.reload();
  }
}
