import { filter, map } from 'rxjs';
import type { Client, ClientOptions, EncryptedEvent, Receipt, SealstreamError } from 'sealstream';
import { inWorld, type Traffic, type World, type WorldOptions } from 'sealstream/testing';

export const POSTS = ['delivery/send', 'sealed/send'];

export const postsOf = ({ body }: Pick<Traffic, 'body'>) =>
  (body as { posts: { key: string; accountId: string }[] }).posts;

export const never = () => new Promise<never>(() => undefined);

export const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));

export const refusalOf = (command: Promise<unknown>): Promise<SealstreamError> =>
  command.then(
    () => Promise.reject(new Error('The command succeeded')),
    (error) => error,
  );

/** Sends each text under itself as its id. */
export const say = (from: Client, to: string, ...texts: string[]) =>
  Promise.all(texts.map((text) => from.send(to, text, { clientMessageId: text })));

export const bodies = (client: Client) => client.consume().pipe(map(({ body }) => body));

/** The ids in each receipt of one kind, as `'a b'`. */
export const receiptsAt = (client: Client, kind: Receipt['kind'] = 'delivered') =>
  client.receipts$.pipe(
    filter((receipt) => receipt.kind === kind),
    map(({ clientMessageIds }) => clientMessageIds.join(' ')),
  );

export const refTo = ({ account, deviceId }: Client, clientMessageId: string) => [
  { sender: { account, deviceId }, clientMessageId },
];

/** Options with an `onMessageEncrypted` hook that acts on one kind of send. */
export const beforeSending = (kind: EncryptedEvent['kind'], hook: (client: Client, event: EncryptedEvent) => unknown) =>
  ({
    hooks: { onMessageEncrypted: (event, { client }) => (event.kind === kind ? hook(client, event) : undefined) },
  }) satisfies Partial<ClientOptions>;

type Options = WorldOptions & Partial<Record<'alice' | 'bob', Partial<ClientOptions>>>;

/** A world with Alice and Bob connected, where every random wait is the middle of its range. */
export function withPair(
  { alice: aliceOptions, bob: bobOptions, ...options }: Options,
  test: (world: World & { alice: Client; bob: Client; requestsOf: ReturnType<typeof requestLog> }) => unknown,
) {
  return inWorld({ random: () => 0.5, ...options }, async (world) => {
    const requestsOf = requestLog(world);
    const [alice, bob] = [await world.client('alice', aliceOptions), await world.client('bob', bobOptions)];
    await world.advance(0);
    await test({ ...world, alice, bob, requestsOf });
  });
}

/** Gives the recipients of each request that carries a client's posts, as `'bob bob carol'`. */
function requestLog({ record, traffic }: World) {
  const registrations = record(
    traffic({ route: 'auth/register' }).pipe(map(({ body }) => body as { account: string; accountId: string })),
  );
  const nameOf = (id: string) => registrations.values.find(({ accountId }) => accountId === id)?.account;
  return (client: Client) =>
    traffic({ client, route: POSTS }).pipe(
      map((request) =>
        postsOf(request)
          .map(({ accountId }) => nameOf(accountId))
          .join(' '),
      ),
    );
}
