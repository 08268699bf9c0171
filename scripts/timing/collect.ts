import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import Mocha from 'mocha';
import { assertedLanes, causes } from '../../src/testing/diagram-feed.js';
import type { Lane } from '../../src/testing/expectations.js';

export interface Cause {
  readonly at: number;
  readonly text: string;
}

export interface Marble {
  /** The rules that it names, those of its own title first. */
  readonly ids: readonly string[];
  readonly title: string;
  /** What its first run with an expectation asserted. */
  readonly lanes: readonly Lane[];
  /** What the test had the Relay and the network do meanwhile. */
  readonly script: readonly Cause[];
}

const idsIn = (title: string): string[] => [...title.matchAll(/\[([A-Z]\d+)\]/g)].map(([, id]) => id!);

/** Runs the tests under `folder`. Rejects if one fails, since then its timelines prove nothing. */
export async function runMarbles(folder: string): Promise<Marble[]> {
  const mocha = new Mocha({ reporter: 'dot', timeout: 120_000 });
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.spec.ts'));
  for (const file of files.sort()) mocha.addFile(join(folder, file));
  await mocha.loadFilesAsync();

  const marbles: Marble[] = [];
  let lanes: readonly Lane[] = [];
  let script: Cause[] = [];
  causes.subscribe((cause) => void (lanes.length === 0 && script.push(cause as Cause)));
  assertedLanes.subscribe((asserted) => {
    if (lanes.length === 0) lanes = asserted as Lane[];
    if (lanes.length === 0) script = [];
  });
  const failures = await new Promise<number>((resolve) =>
    mocha
      .run(resolve)
      .on('test', () => ([lanes, script] = [[], []]))
      .on('pass', (test) => {
        const title = test.title.replace(/\[[A-Z]\d+\]\s*/g, '').trim();
        marbles.push({ ids: [...idsIn(test.title), ...idsIn(test.parent?.fullTitle() ?? '')], title, lanes, script });
      }),
  );
  if (failures > 0) throw new Error(`${failures} of the marbles failed`);
  return marbles;
}
