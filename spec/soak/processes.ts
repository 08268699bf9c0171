import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { build } from 'esbuild';

/** Bundles the worker once, since hundreds of starts through a TypeScript loader would take most of the soak's time. */
export async function bundleWorker(folder: string): Promise<string> {
  const imports = { '#crypto-thread': './crypto-thread.js' };
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module', imports }));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'), 'junction');
  await build({
    entryPoints: { worker: 'spec/soak/worker.ts', 'crypto-thread': 'src/entries/crypto-thread.ts' },
    outdir: folder,
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['@signalapp/*', 'pg', 'pino'],
    // The CommonJS packages in the bundle need it.
    banner: { js: `const require = process.getBuiltinModule('module').createRequire(import.meta.url);` },
  });
  return join(folder, 'worker.js');
}

export type Supervised = ReturnType<typeof supervised>;

/** One worker through all its lives. `settings` is asked anew for each. Any exit but a kill is a failure. */
export function supervised(worker: string, settings: () => object, hear: (report, life: number) => void) {
  let lives = 0;
  let order: string | undefined;

  function start() {
    const life = ++lives;
    const child = spawn(process.execPath, [worker, JSON.stringify(settings())], { stdio: ['pipe', 'pipe', 'inherit'] });
    const state = { child, isReady: false, closed: once(child, 'close') };
    // A kill can break the pipe under an order, which the next life then gets.
    child.stdin.on('error', () => undefined).write(order ?? '');
    createInterface(child.stdout).on('line', (line) => {
      const report = JSON.parse(line);
      state.isReady ||= Boolean(report.ready);
      hear(report, life);
    });
    void state.closed.then(() => child.killed || hear({ fault: 'EXITED_BY_ITSELF' }, life));
    return state;
  }
  let current = start();

  const kill = () => (current.child.kill('SIGKILL'), current.closed);
  return {
    kill,
    isReady: () => current.isReady,
    restart: async () => void (await kill(), (current = start())),
    order: (line: unknown) => void current.child.stdin.write((order = `${line}\n`)),
  };
}
