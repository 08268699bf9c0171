export const fromBase64 = (text: string): Buffer<ArrayBuffer> => Buffer.from(text, 'base64');
export const toBase64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');
export const isBase64 = (text: string): boolean => /^[A-Za-z0-9+/]+={0,2}$/.test(text);
export const decodedSize = (text: string): number => Buffer.byteLength(text, 'base64');
