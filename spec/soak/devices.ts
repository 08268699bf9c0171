import { join } from 'node:path';
import { firstValueFrom } from 'rxjs';
import { createClient, type Messenger, type Recipient, sqliteStore } from 'sealstream';

/** Alice and Carol have a linked device each. All four accounts are in one group. */
export const DEVICES = [
  { name: 'alice.1', account: 'alice', role: 'send' },
  { name: 'alice.2', account: 'alice', role: 'receive' },
  { name: 'bob.1', account: 'bob', role: 'send' },
  { name: 'carol.1', account: 'carol', role: 'receive' },
  { name: 'carol.2', account: 'carol', role: 'receive' },
  { name: 'dave.1', account: 'dave', role: 'receive' },
];

export const storeAt = (path: string) => sqliteStore(path, { key: Buffer.alloc(32, 1) });
export const pathOf = (folder: string, name: string) => join(folder, `${name}.db`);

/** The devices that are to be handed a message: the recipient's, and the sender's others. */
export const owedTo = (sender: string, to: Recipient) =>
  DEVICES.filter(({ account }) => typeof to !== 'string' || account === to || account === sender)
    .map(({ name }) => name)
    .filter((name) => name !== `${sender}.1`);

/** Registers and links the devices, and makes their group. Gives the recipients that a sender writes to in turn. */
export async function enrol(relayUrl: string, folder: string): Promise<Recipient[]> {
  const clients: Messenger[] = [];
  for (const { name, account } of DEVICES) {
    const linkCode = await clients.find((client) => client.account === account)?.devices.createLinkCode();
    clients.push(await createClient({ relayUrl, account, linkCode, store: storeAt(pathOf(folder, name)) }));
  }
  const joinings = clients.map(({ groups }) => firstValueFrom(groups.changes$));
  const { groupId } = await clients[0].groups.create({ title: 'All', members: ['bob', 'carol', 'dave'] });
  await Promise.all(joinings);
  await Promise.all(clients.map((client) => client.close()));
  return ['carol', 'dave', { groupId }];
}
