import { createInterface } from 'node:readline';
import { createClient, sqliteStore } from 'sealstream';

// A client in a process of its own. It takes commands and reports events as lines of JSON, and closes with its input.
const [relayUrl, account, path, key] = process.argv.slice(2);
const say = (event) => console.log(JSON.stringify(event));

try {
  const client = await createClient({ relayUrl, account, store: sqliteStore(path, { key }) });
  say({ ready: true });
  for await (const line of createInterface({ input: process.stdin })) {
    const { to, bodies } = JSON.parse(line);
    if (to) say({ sent: (await Promise.all(bodies.map((body) => client.send(to, body)))).length });
    else client.consume().subscribe(({ body, arrivedSealed }) => say({ body, arrivedSealed }));
  }
  await client.close();
} catch (error) {
  say({ failed: error.code });
}
