import { spawnSync } from 'node:child_process';
import { closeSync, constants, existsSync, openSync } from 'node:fs';
import { Database } from '@signalapp/sqlcipher';
import { SealstreamError } from '../../core/errors.js';
import { warnOnce } from '../../core/warnings.js';

export const OWNER_ONLY = 0o600;
/** macOS takes a `flock` while it opens a file. Node passes the flag on, but has no name for it. */
const O_EXLOCK = 0x20;
const FLOCK_IS_TAKEN = 1;

type Release = () => void;

export function storeLocked(): SealstreamError {
  return new SealstreamError('STORE_LOCKED', 'Another client has the store open', { retryable: true });
}

export function createIfMissing(path: string): void {
  if (!existsSync(path)) closeSync(openSync(path, 'a', OWNER_ONLY));
}

/** Every release takes this one. Except on Windows, a process loses it when it closes any handle to the file. */
function sqliteLock(path: string): Release {
  createIfMissing(path);
  const holder = new Database(path);
  try {
    holder.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return () => holder.close();
  } catch (error) {
    holder.close();
    throw error instanceof Error && /locked|busy/i.test(error.message) ? storeLocked() : error;
  }
}

function warnOfWeakLock(): void {
  warnOnce(
    "The store's lock will not outlast a copy of its folder by this process: flock is missing, or does not work here",
  );
}

function flockOnMacOs(path: string): Release {
  try {
    const file = openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK, OWNER_ONLY);
    return () => closeSync(file);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'ENOTSUP') throw code === 'EAGAIN' ? storeLocked() : error;
    warnOfWeakLock();
    return () => undefined;
  }
}

/** Node cannot call `flock`, so the program of that name locks our handle. The lock stays when the program ends. */
function exitCodeOfFlock(file: number): number | null {
  const env = { PATH: ['/usr/bin', '/bin', process.env.PATH].filter(Boolean).join(':') };
  try {
    return spawnSync('flock', ['-n', '3'], { env, stdio: ['ignore', 'ignore', 'ignore', file] }).status;
  } catch {
    // Node's permission model forbids child processes.
    return null;
  }
}

function flockOnLinux(path: string): Release {
  const file = openSync(path, 'a', OWNER_ONLY);
  const exitCode = exitCodeOfFlock(file);
  if (exitCode === FLOCK_IS_TAKEN) {
    closeSync(file);
    throw storeLocked();
  }
  if (exitCode !== 0) warnOfWeakLock();
  return () => closeSync(file);
}

/**
 * Makes this process the one owner of a store, until it releases the lock or dies. A `flock` belongs to one handle, so
 * it holds while the app copies the store's folder. It has its own file, since some systems let the two kinds conflict.
 */
export function lockStore(path: string): Release {
  const releaseFirst = sqliteLock(`${path}-lock`);
  if (process.platform === 'win32') return releaseFirst;
  try {
    const releaseSecond = (process.platform === 'darwin' ? flockOnMacOs : flockOnLinux)(`${path}-flock`);
    return () => (releaseSecond(), releaseFirst());
  } catch (error) {
    releaseFirst();
    throw error;
  }
}
