import { AsyncResource } from 'node:async_hooks';

/** A real timer longer than this is taken for a guard, such as a pool's idle timeout, and not for a wait. */
const LONGEST_REAL_WAIT_MS = 2000;
const SYSTEM_REQUEST =
  /^(FSREQ\w+|FILEHANDLECLOSEREQ|GET\w+REQWRAP|QUERYWRAP|\w+CONNECTWRAP|(WRITE|SHUTDOWN|UDPSEND)WRAP)$/;

/** The fields by which Node's own resources tell whether they are still at work. */
interface Resource {
  readonly _destroyed?: boolean;
  readonly _repeat?: unknown;
  readonly _idleTimeout?: number;
  readonly hasRef?: () => boolean;
  readonly ondone?: unknown;
  readonly buffer?: unknown;
}

interface Request {
  readonly type: string;
  /** Asked only a turn after its creation, when Node has filled the resource in. */
  readonly isOpen: () => boolean;
}

function openTest(type: string, resource: Resource, patienceMs: number): Request['isOpen'] | undefined {
  if (type === 'TickObject' || resource instanceof AsyncResource) return undefined;
  if (type === 'Immediate') return () => !resource._destroyed;
  if (type === 'Timeout') {
    const isWait = (): boolean => !resource._repeat && (resource._idleTimeout ?? 0) <= LONGEST_REAL_WAIT_MS;
    return () => !resource._destroyed && resource.hasRef?.() === true && isWait();
  }
  if (SYSTEM_REQUEST.test(type)) return () => true;
  if (type === 'ZLIB') return () => Boolean(resource.buffer);
  // Of Node's other resources, only crypto jobs on the thread pool have `ondone`.
  if (/^[A-Z\d_]+$/.test(type)) return () => typeof resource.ondone === 'function';
  if (/threadsafe/i.test(type)) return undefined;
  // What is left belongs to a native addon, and may be a job or a handle that never calls back.
  const giveUpAt = performance.now() + patienceMs;
  return () => performance.now() < giveUpAt;
}

export interface RealRequests {
  readonly created: (id: number, type: string, resource: object) => void;
  readonly calledBack: (id: number) => void;
  /** The type of one that is still open. */
  readonly outstanding: () => string | undefined;
}

/** Follows the real work that ends with one callback: files, name lookups, crypto jobs, immediates, short timers. */
export function realRequests(patienceMs: number): RealRequests {
  const open = new Map<number, Request>();
  return {
    created(id, type, resource) {
      const isOpen = openTest(type, resource, patienceMs);
      if (isOpen) open.set(id, { type, isOpen });
    },
    calledBack(id) {
      // A zlib handle calls back once for each chunk.
      if (open.get(id)?.type !== 'ZLIB') open.delete(id);
    },
    outstanding() {
      for (const [id, { type, isOpen }] of open) {
        if (isOpen()) return type;
        open.delete(id);
      }
      return undefined;
    },
  };
}
