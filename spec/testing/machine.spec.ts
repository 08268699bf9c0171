import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect } from 'chai';
import { execute } from '../../src/testing/run.js';

describe('a machine that is killed', () => {
  it('settles no held work, and frees the clock of work that waits for other such work', () =>
    execute({ ioTimeout: '100ms' }, (run) =>
      run.drive(async () => {
        const machine = run.machine('a device');
        let hasSettled = false;
        void machine.hold(machine.hold(nextTurn())).then(() => (hasSettled = true));
        machine.kill();
        await run.advance(1000);
        expect([run.clock.now, hasSettled]).to.eql([1000, false]);
      }, 'The test'),
    ));
});
