import { parentPort, workerData } from 'node:worker_threads';
import { libsignal } from '../engine/libsignal/libsignal.js';
import { serveEngine } from '../platform/node/engine-thread.js';
import { Gate } from '../platform/node/thread-gate.js';

if (parentPort) serveEngine(libsignal, parentPort, new Gate(workerData as Gate['shared']));
