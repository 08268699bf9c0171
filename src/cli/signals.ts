const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Resolves at the first SIGINT or SIGTERM. A second one ends the process as usual. */
export function stopRequested(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      SIGNALS.forEach((signal) => process.off(signal, stop));
      resolve();
    };
    SIGNALS.forEach((signal) => process.on(signal, stop));
  });
}
