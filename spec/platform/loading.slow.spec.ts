import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'chai';

/** Runs `code` in a new process, and gives the URLs of the modules that it has loaded, and what it put in `result`. */
async function loadedBy(code: string) {
  const script = `
    import { Session } from 'node:inspector';
    let result;
    ${code}
    const [session, urls] = [new Session(), []];
    session.connect();
    session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url)).post('Debugger.enable');
    console.log(JSON.stringify({ urls, result }));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script]);
  const { urls, result } = JSON.parse(stdout);
  const has = (part: string) => urls.some((url) => url.includes(`/node_modules/${part}`));
  return { result, among: (...parts: string[]) => parts.filter(has) };
}

describe('loading the package in Node', () => {
  it('loads neither libsignal nor the network for the import alone', async () => {
    const { among } = await loadedBy(`await import('sealstream');`);
    expect(among('rxjs/', '@signalapp/libsignal-client/', 'undici/', 'ws/', '@noble/curves/')).to.eql(['rxjs/']);
  });

  it("gives a client no part of the browser's curves, and leaves the dispatcher of Node's fetch alone", async () => {
    const { among, result } = await loadedBy(`
      const { createClient, memoryStore } = await import('sealstream');
      const relay = await (await import('sealstream/relay')).startRelay({ port: 0, database: ':memory:' });
      await (await createClient({ relayUrl: relay.url, account: 'alice', store: memoryStore() })).close();
      await relay.close();
      result = Object.getOwnPropertySymbols(globalThis).map(String);`);
    expect(among('undici/lib/dispatcher/', 'undici/index.js', '@noble/curves/')).to.eql(['undici/lib/dispatcher/']);
    expect(result).not.to.include('Symbol(undici.globalDispatcher.2)');
  });
});
