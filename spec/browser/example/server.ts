import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { builtExample, scratchFolder } from '../built-example.js';

/** Holds a port that was free, until it is released. */
export async function takePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: String((server.address() as AddressInfo).port), release: () => once(server.close(), 'close') };
}

/** Runs the example's server on free ports and new stores. It can be stopped, and started again as it was. */
export async function startServer() {
  const cwd = await builtExample();
  const [web, relay] = [await takePort(), await takePort()];
  await Promise.all([web.release(), relay.release()]);
  const env = { ...process.env, PORT: web.port, RELAY_PORT: relay.port, DATA: scratchFolder() };
  let child, exited;

  async function start() {
    child = spawn(process.execPath, ['server/main.js'], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
    exited = once(child, 'exit');
    const failed = exited.then(() => Promise.reject(new Error("The example's server exited before it listened")));
    await Promise.race([once(child.stdout, 'data'), failed]);
  }
  await start();

  return {
    origin: `http://localhost:${web.port}`,
    relayUrl: `http://127.0.0.1:${relay.port}`,
    start,
    /** Resolves to the exit code. */
    stop: async (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), (await exited)[0]),
  };
}
