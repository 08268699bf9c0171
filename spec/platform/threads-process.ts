import { ciphertextsOf, threaded } from './threads.js';

const { decrypt, untilReady, counts } = threaded();
await untilReady();
const decrypted = decrypt(await ciphertextsOf(1500));
if (process.argv[2] === 'exit') setTimeout(() => process.exit(), 20);
console.log((await decrypted).length, counts.here);
