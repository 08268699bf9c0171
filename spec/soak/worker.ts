import { createInterface } from 'node:readline';
import { auditTime, combineLatest, first } from 'rxjs';
import { createClient } from 'sealstream';
import { startRelay } from 'sealstream/relay';
import { storeAt } from './devices.js';

/** One process of the soak. It reports in lines of JSON, which a pipe takes synchronously, so a kill loses none. */

const OUTSTANDING_SENDS = 100;
const BODY_LENGTH = 256;
const STATUS_EVERY_MS = 1000;

const { role, path, port, account, relayUrl, recipients, from } = JSON.parse(process.argv[2]);
const tell = (report: object) => void process.stdout.write(`${JSON.stringify(report)}\n`);
const orders = createInterface(process.stdin).on('close', () => process.exit());
const bodyOf = (id: string) => id.padEnd(BODY_LENGTH, '.');

async function open() {
  const logger = { warn() {}, error() {} };
  const client = await createClient({
    relayUrl,
    account,
    store: storeAt(path),
    logger,
  });
  client
    .consume(({ clientMessageId: id, body }) => tell(body === bodyOf(id) ? { handled: id } : { fault: 'GARBLED' }))
    .subscribe();
  client.faults$.subscribe(({ code }) => tell({ fault: code }));
  combineLatest([client.connection$, client.diagnostics$])
    .pipe(auditTime(STATUS_EVERY_MS))
    .subscribe((status) => tell({ status }));
  return client;
}

const receive = () => open().then(() => tell({ ready: true }));

/** Sends messages number `from` and on, as far as it is told to. An earlier life may have begun some of them. */
async function send() {
  let [next, limit, outstanding] = [from, 0, 0];
  let fill = () => {};
  orders.on('line', (line) => ((limit = Number(line)), fill()));
  const client = await open();

  function sendOne(number: number) {
    const clientMessageId = `${account} ${number}`;
    const to = recipients[number % recipients.length];
    const accepted = () => (tell({ accepted: number }), outstanding--, fill());
    // A pending send is the outbox's to finish, with no help from here.
    const follow = () => client.sendStatus(clientMessageId).pipe(first(({ state }) => state !== 'pending'));
    client.send(to, bodyOf(clientMessageId), { clientMessageId }).then(accepted, ({ code, pending }) => {
      if (pending)
        follow().subscribe(({ state }) => (state === 'failed' ? tell({ fault: 'SEND_FAILED' }) : accepted()));
      else tell({ fault: `SEND_FAILED (${code})` });
    });
  }
  fill = () => {
    for (; next < limit && outstanding < OUTSTANDING_SENDS; outstanding++) sendOne(next++);
  };
  fill();
  tell({ ready: true });
}

const relay = async () => tell({ ready: (await startRelay({ port, database: path })).url });

const roles = { relay, send, receive };
await roles[role]();
