// The members of a client, as data. The bridge, the Angular service and its test double are built from this table, and
// pages bundle it, so it imports only types from the client.

import type { Observable, ObservedValueOf } from 'rxjs';
import { SealstreamError } from '../core/errors.js';
import type * as api from './api.js';

/** The widest client interface, which the table must cover. A client that an app passes in may have fewer members. */
export type FullClient = api.Messenger;

/** What commands resolve to and streams emit, by name. `bridge/values.ts` must have a codec for each. */
export interface Values {
  nothing: void;
  text: string;
  flag: boolean;
  deliveries: readonly api.Delivery[];
  connection: ObservedValueOf<FullClient['connection$']>;
  conversations: readonly api.Conversation[];
  devices: readonly api.Device[];
  diagnostics: api.Diagnostics;
  enqueued: Awaited<ReturnType<FullClient['enqueue']>>;
  entries: readonly api.Entry[];
  error: SealstreamError;
  group: api.Group;
  groups: readonly api.Group[];
  identityChange: api.IdentityChange;
  maybeGroup: api.Group | undefined;
  message: api.DecryptedEnvelope;
  presence: api.Presence;
  receipt: api.Receipt;
  recipients: readonly api.Recipient[];
  sendResult: api.SendResult;
  sendStatus: api.SendStatus;
  stream: ReadableStream<Uint8Array>;
  transfer: api.Transfer;
  update: api.MessageUpdate;
}

/** A member's name is also its request's name on the bridge's wire. A dot puts it in a namespace. */
export const MEMBERS: { readonly [Name in MemberName]: MemberFor<MemberType<Name>> } = {
  messages$: { kind: 'events', value: 'message' },
  ephemeral$: { kind: 'events', value: 'message' },
  receipts$: { kind: 'events', value: 'receipt' },
  updates$: { kind: 'events', value: 'update' },
  outbox$: { kind: 'events', value: 'sendStatus' },
  sendStatus: { kind: 'events', value: 'sendStatus', arity: 1 },
  identityChanges$: { kind: 'events', value: 'identityChange' },
  faults$: { kind: 'events', value: 'error' },
  connection$: { kind: 'state', value: 'connection' },
  diagnostics$: { kind: 'state', value: 'diagnostics' },
  blocked$: { kind: 'state', value: 'recipients' },
  presence: { kind: 'state', value: 'presence', arity: 1 },

  send: { kind: 'command', value: 'sendResult', arity: 3, repeatable: true },
  enqueue: { kind: 'command', value: 'enqueued', arity: 3, repeatable: true },
  cancel: { kind: 'command', value: 'flag', arity: 1, repeatable: true },
  deliveryOf: { kind: 'command', value: 'deliveries', arity: 1, repeatable: true },
  react: { kind: 'command', value: 'nothing', arity: 2, repeatable: true },
  edit: { kind: 'command', value: 'nothing', arity: 2, repeatable: true },
  retract: { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  markRead: { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  markViewed: { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  discard: { kind: 'command', value: 'nothing', arity: 1 },
  safetyNumber: { kind: 'command', value: 'text', arity: 1, repeatable: true },
  trustIdentity: { kind: 'command', value: 'nothing', arity: 1 },
  rejectIdentity: { kind: 'command', value: 'nothing', arity: 1 },
  block: { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  unblock: { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  deleteAccount: { kind: 'command', value: 'nothing', arity: 0 },

  startRelaySubscription: { kind: 'trigger', value: 'nothing', arity: 0, repeatable: true },
  startRetryRequestSubscription: { kind: 'trigger', value: 'nothing', arity: 0, repeatable: true },
  stopRelaySubscription: { kind: 'command', value: 'nothing', arity: 0, repeatable: true },
  stop: { kind: 'command', value: 'nothing', arity: 0, repeatable: true },

  'attachments.download': { kind: 'command', value: 'stream', arity: 2, repeatable: true },
  'attachments.transfers$': { kind: 'events', value: 'transfer' },

  'conversations.list$': { kind: 'state', value: 'conversations' },
  'conversations.timeline': { kind: 'state', value: 'entries', arity: 2 },
  'conversations.markRead': { kind: 'command', value: 'nothing', arity: 1, repeatable: true },
  'conversations.search': { kind: 'command', value: 'entries', arity: 2, repeatable: true },
  'conversations.remove': { kind: 'command', value: 'nothing', arity: 2, repeatable: true },
  'conversations.export': { kind: 'command', value: 'stream', arity: 1, repeatable: true },
  'conversations.import': { kind: 'command', value: 'nothing', arity: 2, repeatable: true },

  'groups.changes$': { kind: 'events', value: 'group' },
  'groups.create': { kind: 'command', value: 'group', arity: 1 },
  'groups.get': { kind: 'command', value: 'maybeGroup', arity: 1, repeatable: true },
  'groups.list': { kind: 'command', value: 'groups', arity: 0, repeatable: true },
  'groups.addMembers': { kind: 'command', value: 'group', arity: 2 },
  'groups.removeMembers': { kind: 'command', value: 'group', arity: 2 },
  'groups.rename': { kind: 'command', value: 'group', arity: 2 },
  'groups.promote': { kind: 'command', value: 'group', arity: 2 },
  'groups.demote': { kind: 'command', value: 'group', arity: 2 },
  'groups.leave': { kind: 'command', value: 'nothing', arity: 1 },

  'devices.createLinkCode': { kind: 'command', value: 'text', arity: 0 },
  'devices.list': { kind: 'command', value: 'devices', arity: 0, repeatable: true },
  'devices.remove': { kind: 'command', value: 'nothing', arity: 1 },
};

/** One row of the table. */
export interface Member {
  /**
   * - `command` returns a promise.
   * - `trigger` returns nothing, so a proxy reports its failure on `faults$`.
   * - `events` is an observable whose every value matters.
   * - `state` is an observable that replays, and whose every value replaces the one before.
   */
  readonly kind: 'command' | 'trigger' | 'events' | 'state';
  readonly value: keyof Values;
  /**
   * How many parameters a method has, optional ones included. An observable property has no arity. Further arguments
   * are dropped, as in `ids.map(client.discard)`. The bridge's wire takes three at most.
   */
  readonly arity?: 0 | 1 | 2 | 3;
  /** Running it twice is the same as running it once, so a tab sends it again when the store changes owner. */
  readonly repeatable?: true;
}

/** The only members outside the table. They cannot be forwarded as they are, so each proxy defines its own. */
export type OwnMembers = 'account' | 'deviceId' | 'consume' | 'close';

type Forwarded = Omit<FullClient, OwnMembers>;
type Method<Result = unknown> = (...args: never[]) => Result;

export type MemberName = {
  [Key in keyof Forwarded]-?: Forwarded[Key] extends Method | Observable<unknown>
    ? Key
    : `${Key}.${keyof Forwarded[Key] & string}`;
}[keyof Forwarded];

export type MemberType<Name> = Name extends `${infer Namespace extends keyof Forwarded}.${infer Key}`
  ? Forwarded[Namespace][Key & keyof Forwarded[Namespace]]
  : Forwarded[Name & keyof Forwarded];

/** What the member resolves to, or emits. */
export type ValueOf<Name> = Unwrapped<MemberType<Name> extends Method<infer Result> ? Result : MemberType<Name>>;
type Unwrapped<T> = T extends Observable<infer Value> ? Value : Awaited<T>;

/** The rows that are true of a member of type `T`. */
type MemberFor<T> = T extends (...args: infer Args) => infer Result
  ? KindFor<Result> & { readonly arity: Required<Args>['length']; readonly repeatable?: true }
  : KindFor<T> & { readonly arity?: never };

interface KindFor<T> {
  readonly kind: T extends Observable<unknown>
    ? 'events' | 'state'
    : T extends Promise<unknown>
      ? 'command'
      : 'trigger';
  readonly value: {
    [Name in keyof Values]: [Values[Name], Unwrapped<T>] extends [Unwrapped<T>, Values[Name]] ? Name : never;
  }[keyof Values];
}

export const MEMBER_NAMES = Object.keys(MEMBERS) as MemberName[];

type Fields = Record<string, unknown>;

/**
 * Adds to `target` each member that it does not define itself. A method calls `forward` each time, and an observable
 * property calls it once, now.
 */
export function withMembers<Target extends object>(
  target: Target,
  forward: (name: MemberName, args: readonly unknown[]) => unknown,
): Target & Forwarded {
  for (const name of MEMBER_NAMES) {
    const [first, key] = name.split('.') as [string, string?];
    const owner = (key ? ((target as Fields)[first] ??= {}) : target) as Fields;
    const { arity }: Member = MEMBERS[name];
    owner[key ?? first] ??=
      arity === undefined ? forward(name, []) : (...args: unknown[]) => forward(name, args.slice(0, arity));
  }
  return target as Target & Forwarded;
}

/** Calls a method of `client`, or reads an observable property. It throws `UNSUPPORTED` if the client lacks it. */
export function invoke(client: object, name: MemberName, args: readonly unknown[]): unknown {
  const [first, key] = name.split('.') as [string, string?];
  const owner = (key ? (client as Fields)[first] : client) as Fields | undefined;
  const member = owner?.[key ?? first];
  if (!member) throw new SealstreamError('UNSUPPORTED', `The client has no ${name}`);
  return typeof member === 'function' ? member.apply(owner, args) : member;
}
