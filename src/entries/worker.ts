import packedWasm from '@sqlite.org/sqlite-wasm/sqlite3.wasm';
import { fromBase64 } from '../core/bytes.js';
import { runWorker } from '../platform/browser/worker/run-worker.js';

if (!('DedicatedWorkerGlobalScope' in globalThis)) {
  throw new Error('Import sealstream/worker only in the file that `new Worker()` starts');
}
const unpacked = new Response(fromBase64(packedWasm)).body?.pipeThrough(new DecompressionStream('gzip'));
runWorker(new Response(unpacked).arrayBuffer());
