import { dequal } from 'dequal';
import { defer, distinctUntilChanged, map } from 'rxjs';
import type { Recipient } from '../../client/api.js';
import { check, is } from '../../client/input.js';
import { invalidArgument } from '../../core/errors.js';
import { accountName } from '../../wire/account-name.js';
import type { Script } from './script.js';
import type { ScriptedMembers } from './with-defaults.js';

export function scriptedPeople({ account, blocked$, presence$ }: Script): ScriptedMembers {
  function read(target: Recipient): Recipient {
    if (typeof target !== 'string') return (check('groupId', target?.groupId, is.string), { groupId: target.groupId });
    if (accountName(target) === account) throw invalidArgument('An account cannot block itself');
    return accountName(target);
  }

  const changing = (isBlocked: boolean) => (given: Recipient) => {
    const target = read(given);
    const others = blocked$.value.filter((other) => !dequal(other, target));
    if (others.length < blocked$.value.length !== isBlocked) blocked$.next(isBlocked ? [...others, target] : others);
  };

  return {
    blocked$,
    block: changing(true),
    unblock: changing(false),
    presence: (of) =>
      defer(() => {
        const name = accountName(of);
        return presence$.pipe(
          map((states) => states.get(name) ?? { state: 'unknown' as const }),
          distinctUntilChanged(dequal),
        );
      }),
  };
}
