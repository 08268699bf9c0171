import * as names from '../../wire/account-name.js';

/** The id under which a Relay knows an account, and by which its wake webhook names it. */
export function accountIdOf(account: string): string {
  return names.accountIdOf(names.accountName(account));
}
