import { threadPool } from '../../src/crypto/offload/threads.js';
import { SCRIPT, SELF, unsealing, untilReady } from './threads.js';

const offload = threadPool(() => SCRIPT);
await untilReady(offload);
// Without a sender, each goes to libsignal to be unsealed.
const items = unsealing(2000).items.map((message) => ({ ...message, sender: undefined }));
let count = 0;
for await (const opened of offload('unseal', SELF, { items })) {
  if (!opened) count++;
  if (process.argv[2] === 'exit') process.exit();
}
console.log(count);
