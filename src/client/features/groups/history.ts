import { hasCode, SealstreamError } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall, RelayCalls } from '../../../transport/relay-server.js';
import type { Uses } from '../../core.js';
import type { DatedRevision } from './chain.js';
import { readRevision } from './revision.js';

/** Far more than a group's history. It only keeps a hostile Relay from leading us on for ever. */
const MAX_HISTORY_CHARACTERS = 32 * 1024 * 1024;
const MAX_HISTORY_PAGES = 1000;

type Keyed = Pick<GroupState, 'groupId' | 'key'>;

/** What the Relay has of a group, as far as it is well signed. */
export interface Fetched {
  readonly revisions: readonly DatedRevision[];
  readonly head: number;
  /** Everything that was served, by number, and the Relay's last number if it told. */
  readonly boxes: ReadonlyMap<number, string>;
  readonly relayHead?: number;
}

export function groupCalls({ relay }: Uses<'relay'>): NonNullable<RelayCalls['groups']> {
  if (!relay.groups) throw new SealstreamError('UNSUPPORTED', 'The relay does not offer groups');
  return relay.groups;
}

export async function fetchHistory(
  deps: Uses<'relay' | 'engine'>,
  { groupId, key }: Keyed,
  after: number,
  call: RelayCall,
): Promise<Fetched> {
  const revisions: DatedRevision[] = [];
  const boxes = new Map<number, string>();
  let head = after;
  let relayHead: number | undefined;
  try {
    for (let size = 0, pages = 0; size < MAX_HISTORY_CHARACTERS && pages < MAX_HISTORY_PAGES; pages++) {
      const page = await groupCalls(deps).history(groupId, head, call);
      relayHead = page.head;
      for (const { revision: box, at } of page.revisions) {
        const revision = readRevision(deps.engine, key, box);
        boxes.set(++head, box);
        size += box.length;
        if (revision?.number === head) revisions.push({ ...revision, at });
      }
      if (!page.more || page.revisions.length === 0) break;
    }
  } catch (error) {
    if (!hasCode(error, 'UNKNOWN_GROUP', 'NOT_A_MEMBER')) throw error;
    if (error.code === 'UNKNOWN_GROUP') relayHead = 0;
  }
  return { revisions, head, boxes, relayHead };
}

export async function hasGrown(
  deps: Uses<'relay' | 'engine'>,
  group: Keyed,
  head: number,
  call: RelayCall,
): Promise<boolean> {
  return (await fetchHistory(deps, group, head, call)).head > head;
}
