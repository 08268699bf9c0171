import { copyFileSync } from 'node:fs';
import { expect } from 'chai';
import { SignJWT } from 'jose';
import type { Client, ClientOptions, DecryptedEnvelope, Diagnostics, IdentityChange, Receipt } from 'sealstream';
import type { Build } from './builds.js';
import { eventually } from './eventually.js';

export const REGISTRATION = { secret: 's'.repeat(32), issuer: 'app', audience: 'relay' };

/** It allows `reregister`, so a new device under a name that is taken is a reinstall. */
const assertionFor = (account: string) =>
  new SignJWT({ sub: account, iss: REGISTRATION.issuer, aud: REGISTRATION.audience, reregister: true })
    .setProtectedHeader({ alg: 'HS256' })
    .setExpirationTime('1h')
    .sign(Buffer.from(REGISTRATION.secret));

export type DeviceOptions = Partial<ClientOptions> & {
  /** The store's key. */
  key?: string | Uint8Array;
  /** False leaves the mail in the store, unhandled. */
  consumes?: boolean;
};

/** One store file, the client that has it open now, and all that its clients have been shown. */
export class Device {
  client!: Client;
  diagnostics!: Diagnostics;
  readonly messages: DecryptedEnvelope[] = [];
  readonly ephemeral: DecryptedEnvelope[] = [];
  readonly receipts: Receipt[] = [];
  readonly identityChanges: IdentityChange[] = [];
  /** A test fails if it ends with any. It takes out those that it expects. */
  readonly faults: string[] = [];
  readonly #expectedBodies: unknown[] = [];
  #connection?: string;

  constructor(
    readonly account: string,
    private readonly relayUrl: string,
    private readonly path: string,
    private readonly key: DeviceOptions['key'],
  ) {}

  /** Closes the client, if there is one, and opens the store with `build`. */
  async open({ sdk }: Build, { consumes = true, ...options }: Omit<DeviceOptions, 'key'> = {}) {
    await this.close();
    const client = (this.client = await sdk.createClient({
      relayUrl: this.relayUrl,
      account: this.account,
      store: sdk.sqliteStore(this.path, this.key ? { key: this.key } : undefined),
      getIdentityAssertion: () => assertionFor(this.account),
      logger: { warn() {}, error() {} },
      ...options,
    }));
    client.faults$.subscribe(({ code }) => this.faults.push(code));
    client.diagnostics$.subscribe((diagnostics) => (this.diagnostics = diagnostics));
    client.connection$.subscribe(({ state }) => (this.#connection = state));
    client.ephemeral$.subscribe((message) => this.ephemeral.push(message));
    client.receipts$.subscribe((receipt) => this.receipts.push(receipt));
    client.identityChanges$.subscribe((change) => this.identityChanges.push(change));
    if (consumes) client.consume().subscribe((message) => this.messages.push(message));
    return this;
  }

  close = async () => this.client?.close();

  /** Closes the client and copies its store. The function that it gives puts the copy back. */
  async backUp() {
    await this.close();
    copyFileSync(this.path, `${this.path}.backup`);
    return () => this.close().then(() => copyFileSync(`${this.path}.backup`, this.path));
  }

  /** Waits for exactly these messages, in order, after those of earlier calls, and gives them. */
  async receives(...bodies: unknown[]) {
    this.#expectedBodies.push(...bodies);
    await eventually(() => this.#checkBodies());
    return this.messages.slice(-bodies.length);
  }

  /** Waits for a receipt from one account for one message. */
  getsReceipt(kind: Receipt['kind'], account: string, clientMessageId: string) {
    const confirmed = () =>
      this.receipts.filter((receipt) => receipt.kind === kind && receipt.from.account === account);
    return eventually(() =>
      expect(
        confirmed().flatMap(({ clientMessageIds }) => clientMessageIds),
        `${kind} receipts from ${account}`,
      ).to.include(clientMessageId),
    );
  }

  /** Waits for the socket, which ephemeral messages need. */
  connects = () => eventually(() => expect(this.#connection).to.equal('connected'));

  /** Waits until `diagnostics$` shows these counts. */
  shows = (counts: Partial<Diagnostics>) => eventually(() => expect(this.diagnostics).to.include(counts));

  checkNothingUnexpected() {
    expect(this.faults, `the faults of ${this.account}`).to.eql([]);
    this.#checkBodies();
  }

  #checkBodies() {
    const bodies = this.messages.map(({ body }) => (typeof body === 'string' ? body : Uint8Array.from(body)));
    expect(bodies, `the messages of ${this.account}`).to.eql(this.#expectedBodies);
  }
}
