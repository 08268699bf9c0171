import { hasCode } from '../../../core/errors.js';
import type { GroupState } from '../../../store/groups.js';
import type { RelayCall } from '../../../transport/relay-server.js';
import type { ManagedGroups } from '../../api.js';
import type { Prerequisite } from '../../outbox/pipeline.js';
import type { Parts } from '../parts.js';
import { REPAIR_JOB } from '../retries/request.js';
import { groupCommands } from './commands.js';
import { reconsider } from './declining.js';
import { groupJobs } from './jobs.js';
import { askForGroups, tellOwnDeviceOfGroups, tellReinstalledAdmin } from './notices.js';
import { fetchUnkept } from './restore.js';
import { reviser } from './reviser.js';
import { GroupSync } from './sync.js';
import type { GroupTokens } from './tokens.js';

interface GroupsFeature {
  readonly groupSync: GroupSync;
  readonly commands: ManagedGroups;
  readonly begin: () => Promise<void>;
  readonly maintain: Prerequisite;
  /** It passes over each group that cannot be left for a reason of its own. */
  readonly leaveAll: Prerequisite;
}

/** These say nothing of one group, so the others would fail too. */
const GENERAL_FAILURES = [
  'RELAY_UNREACHABLE',
  'RELAY_UNAVAILABLE',
  'RATE_LIMITED',
  'ACCOUNT_SUSPENDED',
  'CLIENT_STOPPED',
  'CLIENT_CLOSED',
];

/** Groups: their signed revisions, the notices of those, and messages under sender keys. */
export function groups(parts: Parts, tokens: GroupTokens): GroupsFeature {
  const { self, store, events, inbox, outbox } = parts;
  const groupSync = new GroupSync(parts);
  const revisions = reviser(parts, groupSync);
  outbox.define({
    ...groupJobs({ ...outbox.deps, groupSync, tokens }),
    'ask-for-groups': { ...REPAIR_JOB, onGivenUp: (tx, { seq }) => tx.jobs.delete(seq) },
  });
  inbox.handle({
    group: {
      async perform({ content, arrival: { sender }, seq }) {
        if (content.isDeclined && !store.read().groups.get(content.group.groupId)) return true;
        const group = await groupSync.follow(content.group, sender.accountId, seq);
        if (content.relayIsBehind && group?.members[sender.accountId]) await groupSync.refreshIfAble(group);
        return true;
      },
    },
  });
  events.inCommit.deviceLinked.listen((tx, deviceId) => tellOwnDeviceOfGroups(parts, tx, deviceId));
  events.inCommit.groupsAsked.listen((tx, accountId) => tellReinstalledAdmin(parts, tx, accountId));
  events.inCommit.blocksChanged.listen((tx) => reconsider(parts, tx));
  // If this fails, the upkeep tries again.
  events.addedToBlockedGroup$.subscribe(
    (groupId) => void revisions.leave(groupId, parts.call()).catch(() => undefined),
  );
  let mayBeRestored = false;
  events.preKeysGone$.subscribe(() => (mayBeRestored = true));

  const joined = (): GroupState[] =>
    parts.relay.groups
      ? store
          .read()
          .groups.all()
          .filter(({ members }) => self.accountId in members)
      : [];

  async function leaveIfAble(groupId: string, call: RelayCall): Promise<void> {
    await revisions.leave(groupId, call).catch((error: unknown) => {
      if (hasCode(error, ...GENERAL_FAILURES)) throw error;
    });
  }

  return {
    groupSync,
    commands: groupCommands(parts, revisions),
    async begin() {
      if (store.read().settings.get('membersToAsk')) await store.write((tx) => askForGroups(parts, tx));
    },
    async maintain(call) {
      for (const group of joined()) {
        await fetchUnkept(parts, group, call);
        if (group.leftLocally) await leaveIfAble(group.groupId, call);
        else if (mayBeRestored) await groupSync.refreshIfAble(group);
      }
      mayBeRestored = false;
    },
    async leaveAll(call) {
      for (const { groupId } of joined()) await leaveIfAble(groupId, call);
    },
  };
}
