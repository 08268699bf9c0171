// Drains Bob's backlog in a process of its own, so that the heap is the client's alone.
import { drain } from './clients.js';
import { watchHeaps } from './heaps.js';

const [url, folder, count] = process.argv.slice(2);
const heaps = watchHeaps();
const { perSecond } = await drain(url, folder, Number(count), false, { onBatchEnd: heaps.sample });
console.log(JSON.stringify({ perSecond, peakHeap: heaps.peak() }));
