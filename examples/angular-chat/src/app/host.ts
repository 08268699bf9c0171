import { Injectable, signal } from '@angular/core';
import type { BridgeAddress } from 'sealstream/bridge';

/** The example's own Node process, which holds the keys. */
@Injectable({ providedIn: 'root' })
export class Host {
  readonly account = new URLSearchParams(location.search).get('as') === 'bob' ? 'bob' : 'alice';
  readonly contacts = signal<readonly string[]>([]);
  readonly online = signal(true);

  async bridgeAddress(): Promise<BridgeAddress> {
    const { url, secret, contacts, online } = await this.post('session');
    this.contacts.set(contacts);
    this.online.set(online);
    return { url, secret };
  }

  async setOnline(online: boolean): Promise<void> {
    await this.post(online ? 'connect' : 'disconnect');
    this.online.set(online);
  }

  async burst(): Promise<void> {
    await this.post('burst');
  }

  private async post(action: string) {
    const response = await fetch(`/api/${this.account}/${action}`, { method: 'POST' });
    if (!response.ok) throw new Error(`The host answered ${action} with ${response.status}`);
    return response.json();
  }
}
