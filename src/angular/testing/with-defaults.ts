import { NEVER, Subject } from 'rxjs';
import {
  type FullClient,
  type MemberName,
  MEMBERS,
  type MemberType,
  type OwnMembers,
  withMembers,
} from '../../client/members.js';
import { SealstreamError } from '../../core/errors.js';

type Synchronous<T> = T extends (...args: infer Args) => Promise<infer Result> ? (...args: Args) => Result : T;

/** Members by their names in the table. A command returns its result or throws, with no promise. */
export type ScriptedMembers = { readonly [Name in MemberName]?: Synchronous<MemberType<Name>> };

/** A stream stays silent, and a command with no result succeeds. A result is never made up. */
function defaultOf(name: MemberName): unknown {
  const { kind, value } = MEMBERS[name];
  if (kind === 'events' || kind === 'state') return NEVER;
  if (value !== 'nothing') throw new SealstreamError('UNSUPPORTED', `The test double has no result for ${name}`);
  return undefined;
}

/** A whole client: the scripted members, and a default for each of the others. */
export function withDefaults(
  own: Pick<FullClient, OwnMembers>,
  scripted: ScriptedMembers,
  checkOpen?: () => void,
): FullClient {
  const run = (name: MemberName, args: readonly unknown[]): unknown => {
    const member: unknown = scripted[name] ?? defaultOf(name);
    if (member instanceof Subject) return member.asObservable();
    return typeof member === 'function' ? Reflect.apply(member, undefined, args) : member;
  };
  return withMembers(own, (name, args) =>
    MEMBERS[name].kind === 'command'
      ? new Promise((resolve) => (checkOpen?.(), resolve(run(name, args))))
      : run(name, args),
  );
}
