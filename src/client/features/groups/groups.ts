import type { Groups } from '../../api.js';
import type { Parts } from '../parts.js';
import { groupCommands } from './commands.js';
import { groupJobs } from './jobs.js';
import { tellOwnDeviceOfGroups } from './notices.js';
import { GroupSync } from './sync.js';
import type { GroupTokens } from './tokens.js';

/** Groups: their signed revisions, the notices of those, and messages under sender keys. */
export function groups(parts: Parts, tokens: GroupTokens): { groupSync: GroupSync; commands: Groups } {
  const { self, inbox, outbox } = parts;
  const groupSync = new GroupSync(parts);
  outbox.define(groupJobs({ ...outbox.deps, groupSync, tokens }));
  inbox.handle({
    group: {
      perform: ({ content, arrival, seq }) =>
        groupSync.follow(content.group, arrival.sender.accountId, seq).then(() => true),
    },
    linked: {
      accept(tx, { arrival: { sender } }) {
        if (sender.accountId === self.accountId) tellOwnDeviceOfGroups(parts, tx, sender.deviceId);
      },
    },
  });
  return { groupSync, commands: groupCommands(parts, groupSync) };
}
