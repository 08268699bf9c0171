const given = new Set<string>();

/** For a slip that cannot be refused, since released programs make it, in a call that has no logger. */
export function warnOnce(message: string): void {
  if (given.has(message)) return;
  given.add(message);
  console.warn(`sealstream: ${message}`);
}

/** It names options and never their values, which may be secret. */
export function warnOfUnknownOptions<T>(caller: string, options: T, known: readonly (keyof NonNullable<T>)[]): void {
  for (const name of Object.keys(options ?? {})) {
    if (known.some((each) => each === name)) continue;
    warnOnce(`${caller} ignores the unknown option ${JSON.stringify(name)}. Its options are: ${known.join(', ')}`);
  }
}
