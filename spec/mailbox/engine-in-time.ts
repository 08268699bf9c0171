import { share } from 'rxjs';
import { inVirtualTime, type RelayScript } from 'sealstream/testing';
import { createMailboxEngine } from '../../src/mailbox/engine.js';

/** Runs a test on an idle engine, with every random wait in the middle of its range. `worked` lists the work done. */
export const withEngine = (script: RelayScript, test: (tools: any) => unknown) => () =>
  inVirtualTime({ random: () => 0.5 }, (tools) => {
    const { scriptRelay, record, scheduler, random, wallNow } = tools;
    const relay = scriptRelay(script);
    const worked: string[] = [];

    function start(options: any = {}) {
      const onEnvelope = (message: any) => (worked.push(message.messageId), options.onEnvelope?.(message));
      const engine = createMailboxEngine(relay.transport, { scheduler, random, wallNow, ...options, onEnvelope });
      const events$ = engine.events$.pipe(share());
      return { ...engine, events$, events: record(events$).values };
    }
    return test({ ...tools, relay, worked, start });
  });
