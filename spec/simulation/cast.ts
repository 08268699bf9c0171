import { Database } from '@signalapp/sqlcipher';
import { openClient } from '../../src/client/open-client.js';
import { inProcess } from '../../src/platform/node/in-process.js';
import { connect } from '../../src/platform/node/sqlcipher.js';
import { memoryStore } from '../../src/platform/node/stores.js';
import type { RelayStorage } from '../../src/relay/storage/port.js';
import { migrate } from '../../src/store/migrate.js';
import { memoryFiles } from '../../src/store/files.js';
import { openStore, type Store, storeOver } from '../../src/store/store.js';
import { RELAY_URL } from '../../src/testing/responses.js';
import { execute, type Run } from '../../src/testing/run.js';
import { SILENT } from '../../src/testing/world/relay-host.js';
import { join } from '../relay/support/wire-client.js';
import { type Self, selfOf } from './message-keys.js';
import { createStage, type Stage } from './stage.js';

const DEVICES = [
  ['alice', 1],
  ['alice', 2],
  ['bob', 1],
  ['carol', 1],
] as const;
/** `counts` goes last, since the triggers of the other tables write to it. */
const TABLES = `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'entry_words*'
  ORDER BY name IN ('counts', 'sqlite_sequence'), rowid`;

type Rows = [insertion: string, values: any[]][];

export async function rowsOf(all: (query: string) => any): Promise<Rows> {
  const rows: Rows = [];
  for (const { name } of await all(TABLES)) {
    rows.push([`DELETE FROM ${name}`, []]);
    for (const row of await all(`SELECT * FROM ${name}`)) {
      const columns = Object.keys(row);
      rows.push([`INSERT INTO ${name} (${columns}) VALUES (${columns.map(() => '?')})`, Object.values(row)]);
    }
  }
  return rows;
}

/** Making keys costs more than a run does, so the devices enrol once, and every run starts from a copy of their rows. */
function once<T>(enrol: (stage: Stage) => Promise<T>) {
  let enrolled: Promise<T & { relayRows: Rows }> | undefined;
  async function onStage(stage: Stage) {
    await stage.relay.start();
    return { ...(await enrol(stage)), relayRows: await rowsOf(stage.relay.database.all) };
  }
  return () => (enrolled ??= execute({}, (run) => run.drive(() => onStage(createStage(run)), 'Enrolment')));
}

/** Four clients of the bare wire. The last only takes mail, to cause receipts. */
export const bareCast = once(async ({ relay }) => {
  const [alice, bob] = [await join(relay.call, 'alice'), await join(relay.call, 'bob')];
  return { wires: [alice, bob, await bob.link(), await join(relay.call, 'sink')] };
});

/** Four devices of three accounts, and their group. */
export const cast = once(async ({ run, boot, addHost }) => {
  const opened: any[] = [];
  for (const [account, deviceId] of DEVICES) {
    const { machine, network } = boot(addHost(account, deviceId));
    const linkCode = deviceId > 1 ? await opened[0].client.devices.createLinkCode() : undefined;
    const options = { relayUrl: RELAY_URL, account, store: memoryStore(), linkCode, logger: SILENT };
    opened.push({ ...options, client: await openClient(options, { ...inProcess, runtime: machine, network }) });
    await run.advance(0);
  }
  const { groupId } = await opened[0].client.groups.create({ title: 'All', members: ['bob', 'carol'] });
  await run.advance(0);

  const devices: { account: string; self: Self; rows: Rows }[] = [];
  for (const { account, client, store } of opened) {
    await client.close();
    const sql = openStore(store);
    devices.push({ account, self: selfOf(sql), rows: await rowsOf(sql.all) });
    sql.close();
  }
  return { groupId: groupId as string, devices };
});

export type Cast = Awaited<ReturnType<typeof cast>>;
export type BareCast = Awaited<ReturnType<typeof bareCast>>;

/** A store in memory, which is freed when the run ends. */
export function storeWith(rows: Rows, run: Run): Store {
  const database = new Database(':memory:');
  migrate(database);
  run.cleanUps.push(async () => database.close());
  const files = memoryFiles();
  const store = storeOver(() => ({ ...connect(database, () => undefined), files }));
  const sql = openStore(store);
  for (const [query, values] of [['BEGIN', []], ...rows, ['COMMIT', []]] as Rows) sql.run(query, ...values);
  sql.close();
  return store;
}

export function fillRelay(database: RelayStorage, rows: Rows): Promise<void> {
  return database.write(async (tx) => {
    for (const [query, values] of rows) await tx.all(query, ...values);
  });
}

/** Gives a function that puts the database back as it is now. Call that while the Relay is down. */
export async function backUp(database: RelayStorage) {
  const rows = await database.write((tx) => rowsOf((query) => tx.all(query)));
  return () => fillRelay(database, [...rows, ["UPDATE relay SET copy_id = 'a backup'", []]]);
}
