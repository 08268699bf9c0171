import { SealstreamError } from '../../core/errors.js';

export const unsupported = (message: string, cause?: unknown): SealstreamError =>
  new SealstreamError('UNSUPPORTED', message, { cause });

/** Throws unless this is a page that can run the client. */
export function requirePage(): void {
  if (typeof document === 'undefined' || typeof Worker === 'undefined')
    throw unsupported('sealstream/browser runs in a page. On a server, skip it, or import the client from sealstream');
  if (!isSecureContext) throw unsupported('The page is not a secure context. Serve it by HTTPS, or from localhost');
  if (!navigator.locks) throw unsupported('This browser has no Web Locks, which tabs need in order to share a store');
}

/** The root of the origin private file system. */
export async function opfsRoot(): Promise<FileSystemDirectoryHandle> {
  try {
    return await navigator.storage.getDirectory();
  } catch (cause) {
    const why = 'A private window, or blocked site data, can cause that. memoryStore() needs none';
    throw unsupported(`The browser gives this page no origin private file system (OPFS). ${why}`, cause);
  }
}
