import { parentPort, workerData } from 'node:worker_threads';
import { Gate } from '../crypto/offload/gate.js';
import { serve } from '../crypto/offload/serve.js';

if (parentPort) serve(parentPort, new Gate(workerData as Gate['shared']));
