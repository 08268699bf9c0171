import initSqlite, { type Sqlite3Static } from '@sqlite.org/sqlite-wasm';
import { unsupported } from '../requirements.js';

export interface Sqlite {
  readonly api: Sqlite3Static;
  /** What the file system threw since the last call. SQLite itself says only "disk I/O error". */
  readonly takeFileError: () => unknown;
}

type Init = (options: {
  instantiateWasm(imports: WebAssembly.Imports, done: (instance: WebAssembly.Instance) => void): void;
}) => Promise<Sqlite3Static>;

async function compile(wasm: BufferSource): Promise<WebAssembly.Module> {
  try {
    return await WebAssembly.compile(wasm);
  } catch (cause) {
    const remedy = "Its Content-Security-Policy needs 'wasm-unsafe-eval' in script-src";
    throw unsupported(`The worker may not run WebAssembly, which SQLite is. ${remedy}`, cause);
  }
}

/** Starts SQLite from its bytes, so that it fetches nothing. */
export async function loadSqlite(wasm: BufferSource): Promise<Sqlite> {
  const module = await compile(wasm);
  let fileError: unknown;
  const sqlite3ApiConfig = {
    // It would print each statement that fails, which the client reports in its own way.
    warn: () => undefined,
    error: (...logged: unknown[]) => (fileError = logged.find((part) => part instanceof Error) ?? fileError),
    // The other file systems would start workers of their own.
    disable: { vfs: { kvvfs: true, opfs: true, 'opfs-vfs': true, 'opfs-wl': true } },
  };
  Object.assign(globalThis, { sqlite3ApiConfig });
  const api = await new Promise<Sqlite3Static>((resolve, reject) => {
    (initSqlite as Init)({
      instantiateWasm: (imports, done) => void WebAssembly.instantiate(module, imports).then(done, reject),
    }).then(resolve, reject);
  });
  return {
    api,
    takeFileError() {
      const taken = fileError;
      fileError = undefined;
      return taken;
    },
  };
}
