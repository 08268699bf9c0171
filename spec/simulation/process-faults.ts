import { pullHostedRelayAfterWake } from '../../src/client/wake.js';
import { MINUTE_MS } from '../../src/core/durations.js';
import type { Run } from '../../src/testing/run.js';
import type { App } from './app.js';
import type { Chance } from './chance.js';
import type { Faults } from './storm.js';

/** What befalls the process of an app, and its disk. */
export function processFaults(run: Run): Faults<App> {
  const pause = (dice: Chance) => run.advance(dice.spread(1, MINUTE_MS));
  return {
    crash: (app, dice) => (app.crash(), pause(dice).then(app.revive)),
    powerCut: (app, dice) => (app.cutPowerAfter(dice.spread(1, 40)), pause(dice).then(app.revive)),
    stop: (app, dice) => app.stop().then(() => pause(dice).then(app.revive)),
    restart: (app, dice) => app.close().then(() => pause(dice).then(app.revive)),
    noConsumer: (app, dice) => (app.stopConsuming(), pause(dice).then(app.revive)),
    diskFull: ({ disk }, dice) => ((disk.isFull = true), pause(dice).then(() => (disk.isFull = false))),
    wake: (app) => app.call((client) => pullHostedRelayAfterWake({ client })),
  };
}
