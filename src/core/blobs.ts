/** What the client uses of a `Blob` or a `File`. One that lies across a bridge has no more. */
export interface FileSource {
  readonly size: number;
  readonly type: string;
  readonly name?: string;
  slice(start: number, end: number): Pick<Blob, 'arrayBuffer'>;
}

export function isFileSource(value: unknown): value is FileSource {
  const { size, type, slice } = (value ?? {}) as Record<string, unknown>;
  return typeof slice === 'function' && typeof type === 'string' && Number.isSafeInteger(size);
}
