/** Where log lines go. pino and `console` both fit. No line holds plaintext, a key or a token. */
export interface Logger {
  debug?(fields: object, message: string): void;
  info?(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}
