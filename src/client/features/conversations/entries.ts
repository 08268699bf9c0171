// What updates do to a stored entry. Each function gives the entry itself if nothing changes, and the order in which they
// are applied makes no difference.

import { fromBase64, toBase64 } from '../../../core/bytes.js';
import type { StoredEntry } from '../../../protocol/history.js';
import { MAX_REACTIONS } from '../../../protocol/limits.js';
import { PROGRESS, type Send } from '../../../store/sends.js';
import type { Body, DecryptedEnvelope, Entry } from '../../api.js';

type Reaction = NonNullable<StoredEntry['reactions']>[number];

const storedBody = (body: Body): StoredEntry['body'] => (typeof body === 'string' ? body : { base64: toBase64(body) });

export function newEntry(
  { body, ...message }: DecryptedEnvelope,
  identityKey: string,
  state?: Send['state'],
): StoredEntry {
  return { message: message as StoredEntry['message'], body: storedBody(body), identityKey, state };
}

/** An entry as the app sees it. */
export function entryView({ message, body, state, reactions = [], edit, retracted }: StoredEntry): Entry {
  const entry: Entry = {
    ...message,
    body: typeof body === 'string' ? body : fromBase64(body.base64),
    reactions: reactions.flatMap(({ account, emoji }) => (emoji === undefined ? [] : { account, emoji })),
  };
  if (state) entry.state = state;
  if (edit) entry.editedAt = edit.at;
  if (retracted) entry.retracted = true;
  return entry;
}

export function withReaction(entry: StoredEntry, reaction: Reaction): StoredEntry {
  const { reactions = [] } = entry;
  const others = reactions.filter(
    ({ account, version }) => account !== reaction.account || version >= reaction.version,
  );
  if (entry.retracted || others.length >= MAX_REACTIONS || others.some(({ account }) => account === reaction.account))
    return entry;
  return { ...entry, reactions: [...others, reaction].sort((a, b) => (a.account < b.account ? -1 : 1)) };
}

export function withEdit(entry: StoredEntry, edit: NonNullable<StoredEntry['edit']>, body: Body): StoredEntry {
  return entry.retracted || (entry.edit?.version ?? '') >= edit.version
    ? entry
    : { ...entry, edit, body: storedBody(body) };
}

export function withRetraction(entry: StoredEntry): StoredEntry {
  if (entry.retracted) return entry;
  const { message, identityKey, state } = entry;
  return {
    message: { ...message, attachments: undefined, contentType: undefined },
    body: '',
    identityKey,
    state,
    retracted: true,
  };
}

/** Only this account's own messages have a state. */
export function withState(entry: StoredEntry, state: Send['state']): StoredEntry {
  return entry.state && PROGRESS.indexOf(state) > PROGRESS.indexOf(entry.state) ? { ...entry, state } : entry;
}

/** Adds what another device's copy of the same message has learnt. */
export function withCopy(entry: StoredEntry, copy: StoredEntry): StoredEntry {
  const reacted = (copy.reactions ?? []).reduce(withReaction, withState(entry, copy.state ?? 'pending'));
  if (copy.retracted) return withRetraction(reacted);
  return copy.edit ? withEdit(reacted, copy.edit, entryView(copy).body) : reacted;
}
