import { BehaviorSubject, defer, map } from 'rxjs';
import type {
  Conversation,
  DecryptedEnvelope,
  Entry,
  MessageRef,
  MessageUpdate,
  Recipient,
  SendStatus,
} from '../../client/api.js';
import { groupBy } from '../../client/concurrency.js';
import {
  entryView,
  newEntry,
  withEdit,
  withReaction,
  withRetraction,
} from '../../client/features/conversations/entries.js';
import {
  checkIds,
  historyIsOff,
  readConversation,
  readPassphrase,
  readSearch,
  readTimelineOptions,
  unknownCursor,
} from '../../client/features/conversations/input.js';
import { keepUnchangedConversations, keepUnchangedEntries } from '../../client/features/conversations/unchanged.js';
import { hasPhrases, searchableWords } from '../../core/words.js';
import type { StoredEntry } from '../../protocol/history.js';
import { accountName } from '../../wire/account-name.js';
import type { ScriptedMembers } from './with-defaults.js';

interface Kept {
  readonly with: Recipient;
  readonly entry: StoredEntry;
  readonly isUnread: boolean;
}

const keyOf = (kept: Pick<Kept, 'with'>): string => readConversation(kept.with);

/** A history in memory, which applies updates as the real one does. No timer runs in it. */
export class ScriptedHistory {
  readonly #kept$ = new BehaviorSubject<readonly Kept[]>([]);
  #updates = 0;

  constructor(
    private readonly account: string,
    readonly isOn: boolean,
  ) {}

  /** A message that it has already is left as it is. */
  add(
    { reactions = [], state, editedAt, retracted, ...message }: DecryptedEnvelope & Partial<Entry>,
    isUnread: boolean,
  ): void {
    const { id, groupId, sentTo, sender } = message;
    if (!this.isOn || this.#kept$.value.some(({ entry }) => entry.message.id === id)) return;
    const isOwn = sender.account === this.account;
    const entry: StoredEntry = {
      ...newEntry(message, '', isOwn ? (state ?? 'sent') : undefined),
      reactions: reactions.map((reaction) => ({ ...reaction, version: '' })),
      edit: editedAt === undefined ? undefined : { at: editedAt, version: '' },
    };
    const recipient = groupId === undefined ? accountName(sentTo ?? sender.account) : { groupId };
    this.#kept$.next([
      ...this.#kept$.value,
      { with: recipient, entry: retracted ? withRetraction(entry) : entry, isUnread: isUnread && !isOwn },
    ]);
  }

  apply(update: MessageUpdate): void {
    const version = String(++this.#updates).padStart(16, '0');
    this.#change(
      ({ entry }) => entry.message.id === update.messageId,
      ({ entry }) => {
        if (update.kind === 'reaction')
          return {
            entry: withReaction(entry, { account: update.from.account, emoji: update.emoji ?? undefined, version }),
          };
        if (update.kind === 'edit') return { entry: withEdit(entry, { at: update.at, version }, update.body) };
        return { entry: update.kind === 'read' ? entry : withRetraction(entry), isUnread: false };
      },
    );
  }

  setState({ clientMessageId, state }: SendStatus): void {
    this.#change(
      ({ entry }) => !!entry.state && entry.message.clientMessageId === clientMessageId,
      ({ entry }) => ({ entry: { ...entry, state } }),
    );
  }

  markRead(messages: readonly MessageRef[]): void {
    const isNamed = ({ entry: { message } }: Kept): boolean =>
      messages.some(
        ({ sender, clientMessageId }) =>
          sender.account === message.sender.account && clientMessageId === message.clientMessageId,
      );
    this.#change(isNamed, () => ({ isUnread: false }));
  }

  /** `onRead` is given what `conversations.markRead` has found unread. */
  members(onRead: (messages: readonly MessageRef[]) => void): ScriptedMembers {
    const kept$ = defer(() => (this.#all(), this.#kept$));
    return {
      'conversations.list$': kept$.pipe(map(listOf), keepUnchangedConversations()),
      'conversations.timeline': (of, options) =>
        kept$.pipe(
          map((all) => timelineOf(all, readConversation(of), readTimelineOptions(options))),
          keepUnchangedEntries(),
        ),
      'conversations.markRead': (of) => {
        const key = readConversation(of);
        onRead(
          this.#all()
            .filter((kept) => kept.isUnread && keyOf(kept) === key)
            .map(({ entry }) => entryView(entry)),
        );
      },
      'conversations.search': (text, options) => {
        const { phrases, key, limit } = readSearch(text, options);
        const matches = (kept: Kept): boolean =>
          phrases.length > 0 &&
          (key ?? keyOf(kept)) === keyOf(kept) &&
          hasPhrases(searchableWords(kept.entry), phrases);
        return this.#all()
          .filter(matches)
          .reverse()
          .slice(0, limit)
          .map(({ entry }) => entryView(entry));
      },
      'conversations.remove': (of, ids) => {
        const key = readConversation(of);
        checkIds(ids);
        this.#kept$.next(
          this.#all().filter((kept) => keyOf(kept) !== key || ids?.includes(kept.entry.message.id) === false),
        );
      },
      'conversations.import': (_, options) => void (this.#all(), readPassphrase(options)),
    };
  }

  #all(): readonly Kept[] {
    if (!this.isOn) throw historyIsOff();
    return this.#kept$.value;
  }

  #change(isMeant: (kept: Kept) => boolean, changes: (kept: Kept) => Partial<Kept>): void {
    this.#kept$.next(this.#kept$.value.map((kept) => (isMeant(kept) ? { ...kept, ...changes(kept) } : kept)));
  }
}

function listOf(all: readonly Kept[]): readonly Conversation[] {
  return groupBy([...all].reverse(), keyOf).map((same) => ({
    with: same[0].with,
    unread: same.filter(({ isUnread }) => isUnread).length,
    last: entryView(same[0].entry),
  }));
}

function timelineOf(
  all: readonly Kept[],
  key: string,
  { limit, before }: { limit: number; before?: string },
): readonly Entry[] {
  const end = before === undefined ? all.length : all.findIndex(({ entry }) => entry.message.id === before);
  if (end < 0) throw unknownCursor();
  return all
    .slice(0, end)
    .filter((kept) => keyOf(kept) === key)
    .slice(-limit)
    .map(({ entry }) => entryView(entry));
}
