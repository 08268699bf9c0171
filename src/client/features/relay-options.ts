import { hasCode } from '../../core/errors.js';
import { requireFeature } from '../../transport/features.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { KeyStatus } from '../../wire/keys.js';
import type { Uses } from '../core.js';
import { uploadName } from './devices/names.js';
import { presenceUnsupported } from './presence/watching.js';

/** Sees to the options that need the Relay's help. One that it cannot honour is reported once, and fails nothing else. */
export function applyOptions(
  deps: Uses<'self' | 'config' | 'engine' | 'relay' | 'report'>,
): (call: RelayCall, status: KeyStatus) => Promise<void> {
  const { config, relay, report } = deps;
  const reported = new Set<string>();

  function reportOnce(error: unknown): void {
    if (!hasCode(error, 'UNSUPPORTED')) throw error;
    if (!reported.has(error.message)) report(error);
    reported.add(error.message);
  }

  return async (call, status) => {
    await uploadName(deps, status, call).catch(reportOnce);
    if (!config.sharePresence) return;
    if (config.relay) reportOnce(presenceUnsupported());
    else await requireFeature(relay, 'presence', call).catch(reportOnce);
  };
}
