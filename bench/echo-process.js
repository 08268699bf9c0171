// Bob's end of the latency measurement.
import { echo, openClient } from './clients.js';

const [url, folder] = process.argv.slice(2);
echo(await openClient(url, folder, 'bob', { sealedSender: 'disabled' }), 'alice');
console.log('ready');
