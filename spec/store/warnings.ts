/** What `work` writes with `console.warn`. */
export async function warningsOf(work: () => unknown): Promise<string[]> {
  const { warn } = console;
  const lines: string[] = [];
  console.warn = (line) => lines.push(line);
  try {
    await work();
    return lines;
  } finally {
    console.warn = warn;
  }
}
