import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'chai';
import type { ManagedRelay } from 'sealstream/relay';
import type { Build } from './builds.js';
import { Device, type DeviceOptions, REGISTRATION } from './device.js';

/** One Relay database on one port of loopback, and the devices that use it. Each may be opened with any build. */
class Deployment {
  readonly folder = mkdtempSync(join(tmpdir(), 'sealstream-released-'));
  readonly devices: Device[] = [];
  readonly relayErrors: string[] = [];
  #relay?: ManagedRelay;
  #url?: string;

  /** Stops the Relay, if one runs, and starts that of `build` in its place. */
  async startRelay({ relay }: Build) {
    await this.stopRelay();
    this.#relay = await relay.startRelay({
      port: this.#url ? Number(new URL(this.#url).port) : 0,
      database: join(this.folder, 'relay.db'),
      registration: REGISTRATION,
      logger: { warn() {}, error: (_, message) => void this.relayErrors.push(message) },
    });
    this.#url = this.#relay.url;
  }

  get accounts() {
    return this.#relay!.accounts;
  }

  async stopRelay() {
    await this.#relay?.close();
    this.#relay = undefined;
  }

  /** Registers an account on a new store. */
  device(build: Build, account: string, { key, ...options }: DeviceOptions = {}) {
    const device = new Device(account, this.#url!, join(this.folder, `${this.devices.length}.db`), key);
    this.devices.push(device);
    return device.open(build, options);
  }

  /** Adds a device to the account of `to`. */
  async link(build: Build, to: Device, options: DeviceOptions = {}) {
    return this.device(build, to.account, { ...options, linkCode: await to.client.devices.createLinkCode() });
  }
}

/** Runs a test, and then fails on any fault, error in the Relay's log or message that the test did not expect. */
export async function inDeployment(relay: Build, test: (deployment: Deployment) => Promise<void>) {
  const deployment = new Deployment();
  try {
    await deployment.startRelay(relay);
    await test(deployment);
  } finally {
    for (const device of deployment.devices) await device.close();
    await deployment.stopRelay();
    rmSync(deployment.folder, { recursive: true });
  }
  for (const device of deployment.devices) device.checkNothingUnexpected();
  expect(deployment.relayErrors, "the errors in the Relay's log").to.eql([]);
}

/** One message each way, so that the two have a session and can seal their mail to each other. */
export async function introduce(first: Device, second: Device) {
  await first.client.send(second.account, 'hello');
  await second.receives('hello');
  await second.client.send(first.account, 'hello back');
  await first.receives('hello back');
}
