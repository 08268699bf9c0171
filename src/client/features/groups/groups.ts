import type { RelayCall } from '../../../transport/relay-server.js';
import type { Groups } from '../../api.js';
import type { Prerequisite } from '../../outbox/pipeline.js';
import type { Parts } from '../parts.js';
import { groupCommands } from './commands.js';
import { groupJobs } from './jobs.js';
import { tellOwnDeviceOfGroups } from './notices.js';
import { fetchUnkept } from './restore.js';
import { GroupSync } from './sync.js';
import type { GroupTokens } from './tokens.js';

/** Groups: their signed revisions, the notices of those, and messages under sender keys. */
export function groups(
  parts: Parts,
  tokens: GroupTokens,
): { groupSync: GroupSync; commands: Groups; maintain: Prerequisite } {
  const { self, inbox, outbox } = parts;
  const groupSync = new GroupSync(parts);
  outbox.define(groupJobs({ ...outbox.deps, groupSync, tokens }));
  inbox.handle({
    group: {
      async perform({ content, arrival: { sender }, seq }) {
        const group = await groupSync.follow(content.group, sender.accountId, seq);
        if (content.relayIsBehind && group?.members[sender.accountId]) await groupSync.refreshIfAble(group);
        return true;
      },
    },
  });
  parts.events.inCommit.deviceLinked.listen((tx, deviceId) => tellOwnDeviceOfGroups(parts, tx, deviceId));
  const commands = groupCommands(parts, groupSync);
  let mayBeRestored = false;
  parts.events.preKeysGone$.subscribe(() => (mayBeRestored = true));

  async function maintain(call: RelayCall): Promise<void> {
    for (const group of parts.store.read().groups.all()) {
      if (!(self.accountId in group.members) || !parts.relay.groups) continue;
      await fetchUnkept(parts, group, call);
      if (group.leftLocally) await commands.leave(group.groupId);
      else if (mayBeRestored) await groupSync.refreshIfAble(group);
    }
    mayBeRestored = false;
  }

  return { groupSync, commands, maintain };
}
