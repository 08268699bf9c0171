import { lastValueFrom, takeUntil } from 'rxjs';
import { failOnAbort } from '../../core/abort.js';
import type { Bytes } from '../../core/bytes.js';
import type { PairwisePost } from '../../store/jobs.js';
import type { RelayCall } from '../../transport/relay-server.js';
import type { OutboxDeps } from './deps.js';
import type { CallWatcher } from './dispatcher.js';
import { encryptPosts, isOvertaken, type PostContent } from './encrypt.js';
import { drain, needs, type PostSource, type Refusals, type Round } from './pipeline.js';
import { type Destination, isBlocked, routeTo } from './routes.js';
import { credentialFor, learnFromRefusal, refusalError } from './settle.js';

interface Try {
  /** Runs after the encryption, and before the posts leave. */
  readonly approve: () => Promise<void>;
  readonly watcher?: CallWatcher;
}

/** Posts for one destination that have no job in the store: a receipt, or ephemeral messages. */
export class UnstoredPosts {
  #unsent: readonly PostContent[];
  #encrypted: readonly PairwisePost[] | undefined;
  #deviceCount = 0;

  constructor(
    private readonly deps: OutboxDeps,
    private readonly destination: Destination,
    payloads: readonly Bytes[],
    private readonly call: RelayCall,
  ) {
    // Each keeps its serial through every encryption, so nobody sees it twice.
    this.#unsent = payloads.map((payload) => ({ serial: deps.store.nextSerial(), application: false, payload }));
  }

  /** One try. It posts the same bytes as the last, unless they were refused or overtaken. Gives the devices addressed. */
  async send(attempt: Try): Promise<number> {
    const source: PostSource = {
      isEmpty: () => this.#unsent.length === 0,
      prepare: (refusals) => this.#prepare(refusals, attempt),
    };
    await lastValueFrom(drain(source, this.call).pipe(takeUntil(failOnAbort(this.call.signal))), { defaultValue: 0 });
    return this.#deviceCount;
  }

  async #prepare(refusals: Refusals, attempt: Try): Promise<Round> {
    const { deps, destination } = this;
    for (const refusal of refusals.values()) throw refusal;
    const earlier = this.#encrypted;
    const found = await deps.withKeys([destination.accountId], (op) => {
      if (earlier && !earlier.some((post) => isOvertaken(op, post))) return earlier;
      const route = routeTo(deps, op, destination);
      const contents = this.#unsent.map((content, index) => ({ ...content, repeats: earlier?.[index] }));
      return isBlocked(route) ? route : encryptPosts(deps, op, destination, route, contents);
    });
    if (found instanceof Error) throw found;
    if (typeof found === 'function') return needs(destination.accountId, found);
    this.#encrypted = found;
    return { post: () => this.#post(found, attempt) };
  }

  async #post(encrypted: readonly PairwisePost[], { approve, watcher }: Try): Promise<void> {
    const { deps, destination, call } = this;
    await approve();
    const posts = encrypted.map(({ post }) => post);
    const isSealed = encrypted[0]?.sealedUntil !== undefined;
    const credential = isSealed ? await credentialFor(deps, destination, call) : undefined;
    const results = await deps.dispatcher.post(posts, { call, credential, watcher });
    deps.outage.noteSuccess();
    const refusal = results.find(({ refused }) => refused)?.refused;
    if (refusal && !(await deps.store.write((tx) => learnFromRefusal(deps, tx, destination.accountId, refusal))))
      throw refusalError(refusal);
    this.#unsent = this.#unsent.filter((_, index) => results[index]?.refused);
    this.#encrypted = undefined;
    this.#deviceCount = posts[0]?.envelopes.length ?? 0;
  }
}
