import { defer, map } from 'rxjs';
import { inWorld } from 'sealstream/testing';

const TIMED_OUT = {
  code: 'RELAY_UNREACHABLE',
  message: 'Signal Protocol Relay request could not be completed',
  cause: { message: 'Signal Protocol Relay request timed out' },
};

async function aliceInAGroup(client) {
  const [alice] = [await client('alice'), await client('bob'), await client('carol')];
  const { groupId } = await alice.groups.create({ title: 'Climbers', members: ['bob'] });
  return { alice, groupId };
}

describe('H: group requests', () => {
  for (const [request, route] of [
    ['the group authority lookup', 'groups/authority'],
    ['the request for group send tokens', 'groups/endorse'],
  ]) {
    it(`[H2] aborts ${request} after 30 s, and the outbox asks again`, () =>
      inWorld({ random: () => 0.5 }, async ({ client, intercept, traffic, expectObservable }) => {
        const { alice, groupId } = await aliceInAGroup(client);
        intercept({ route, times: 1 }, 'hung');

        const requests$ = traffic({ route: [route, 'sealed/group'] }).pipe(map((sent) => sent.route));
        expectObservable(requests$).toBe([
          ['0s', route],
          ['30.5s', route],
          ['30.5s', 'sealed/group'],
        ]);
        expectObservable(defer(() => alice.send({ groupId }, 'hi'))).toBe('30s #', undefined, {
          ...TIMED_OUT,
          pending: true,
        });
      }));
  }

  for (const route of ['groups/change', 'groups/history']) {
    it(`[H2] aborts ${route} after 30 s, whichever command made the request`, () =>
      inWorld(async ({ client, intercept, expectObservable }) => {
        const { alice, groupId } = await aliceInAGroup(client);
        intercept({ client: alice, route }, 'hung');

        const create$ = defer(() => alice.groups.create({ title: 'Divers', members: [] }));
        const add$ = defer(() => alice.groups.addMembers(groupId, ['carol']));
        const remove$ = defer(() => alice.groups.removeMembers(groupId, ['bob']));
        const leave$ = defer(() => alice.groups.leave(groupId));
        expectObservable(create$, '^').toBe('30s #', undefined, TIMED_OUT);
        expectObservable(add$, '1m ^').toBe('1m 30s #', undefined, TIMED_OUT);
        expectObservable(remove$, '2m ^').toBe('2m 30s #', undefined, TIMED_OUT);
        expectObservable(leave$, '3m ^').toBe('3m 30s #', undefined, TIMED_OUT);
      }));
  }

  it('[H2] gives each group request its own 30 s', () =>
    inWorld(async ({ client, intercept, advance, expectObservable }) => {
      const { alice, groupId } = await aliceInAGroup(client);
      intercept({ client: alice, route: 'groups' }, () => advance('29999ms'));

      // The history, the change, and the history again.
      const members$ = defer(() => alice.groups.addMembers(groupId, ['carol'])).pipe(map(({ members }) => members));
      expectObservable(members$).toBe('89997ms (m|)', { m: ['alice', 'bob', 'carol'] });
    }));
});
