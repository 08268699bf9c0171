// Drains Bob's backlog in a process of its own, so that the heap is the client's alone.
import { drain } from './clients.js';

const [url, folder, count] = process.argv.slice(2);
console.log(JSON.stringify(await drain(url, folder, Number(count), false)));
