import { parseJson } from '../wire/codec.js';
import type { Post } from '../wire/posts.js';
import type { Sql } from './sql.js';

/**
 * - `direct`: a message to its recipient. `sync`: its copy for our other devices.
 * - `group`: a group message's shared post. `sender-key`: a pre-message before it. `member`: a member's own post.
 * - `notice`: word of a group or of a new device. `retry-request`, and its answers `resend` and `lost`.
 */
export type JobKind =
  'direct' | 'sync' | 'group' | 'sender-key' | 'member' | 'notice' | 'retry-request' | 'resend' | 'lost';

/** One post that the outbox owes. */
export interface NewJob {
  readonly kind: JobKind;
  readonly lane: string;
  /** The send that it belongs to. */
  readonly serial: number;
  readonly createdAt: number;
  readonly accountId: string;
  readonly name?: string;
  /** Only this device of the account is meant. */
  readonly deviceId?: number;
  readonly groupId?: string;
  /** The serial of its envelopes, where that is not the send's. */
  readonly envelopeSerial?: number;
  /** Base64: what it carries, where that is not the send's payload. */
  readonly payload?: string;
  /** Of a pre-message: the key that it hands out. */
  readonly distributionId?: string;
  /** Of a resend: the envelopes that it replaces. Of a retry request: the one that it asks for. */
  readonly replaces?: readonly number[];
  /** Reset the session first, if it still sends under this ratchet key. */
  readonly repairKey?: string;
}

/** A job's ciphertext. It is stored, so that a repeat posts the same bytes for as long as they can be read. */
export type Outgoing = PairwisePost | SharedOutgoing;

export interface PairwisePost {
  readonly post: Post;
  /** For each envelope: how often its session had turned when it was made. */
  readonly turns: readonly number[];
  readonly sealedUntil?: number;
}

/** A group's shared post, short of its token, which is made when it leaves. */
export interface SharedOutgoing {
  readonly key: string;
  readonly envelope: string;
  readonly revision: number;
  /** For each account that the envelope names. */
  readonly deviceCounts: Readonly<Record<string, number>>;
  readonly sealedUntil: number;
}

export interface Job extends NewJob {
  readonly seq: number;
  readonly outgoing?: Outgoing;
  /** In place of `outgoing`, while that is being made again. Never stored. */
  readonly overtaken?: PairwisePost;
}

export class JobTable {
  constructor(private readonly sql: Sql) {}

  add(job: NewJob): void {
    const phase = job.kind === 'sender-key' ? 0 : 1;
    this.sql.run('INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?)', job.lane, job.serial, phase, JSON.stringify(job));
  }

  /**
   * A lane's first jobs: by send, and within a send the pre-messages first. A damaged ciphertext is left out, to be
   * made again. A job that is damaged itself is named by its row.
   */
  first(lane: string, limit: number, skipped = 0): { jobs: Job[]; damaged: Pick<Job, 'seq' | 'serial'>[] } {
    const query =
      'SELECT seq, serial, record, outgoing FROM jobs LEFT JOIN ciphertexts USING (seq) WHERE lane = ? ORDER BY serial, phase, seq LIMIT ? OFFSET ?';
    const rows = this.sql.all<{ seq: number; serial: number; record: string; outgoing: string | null }>(
      query,
      lane,
      limit,
      skipped,
    );
    const jobs: Job[] = [];
    const damaged: Pick<Job, 'seq' | 'serial'>[] = [];
    for (const { seq, serial, record, outgoing } of rows) {
      const job = parseJson(record) as NewJob | undefined;
      if (job?.kind) jobs.push({ seq, outgoing: outgoing ? (parseJson(outgoing) as Outgoing) : undefined, ...job });
      else damaged.push({ seq, serial });
    }
    return { jobs, damaged };
  }

  has({ seq, serial }: Job): boolean {
    return !!this.sql.get('SELECT 1 FROM jobs WHERE seq = ? AND serial = ?', seq, serial);
  }

  setOutgoing(seq: number, outgoing: Outgoing | undefined): void {
    if (outgoing) this.sql.run('REPLACE INTO ciphertexts VALUES (?, ?)', seq, JSON.stringify(outgoing));
    else this.sql.run('DELETE FROM ciphertexts WHERE seq = ?', seq);
  }

  delete(seq: number): void {
    this.sql.run('DELETE FROM jobs WHERE seq = ?', seq);
  }

  deleteAllOf(serial: number): void {
    this.sql.run('DELETE FROM jobs WHERE serial = ?', serial);
  }

  /** The lane in which a send goes on, if it has a job left. A resend is no part of the send. */
  laneOf(serial: number): string | undefined {
    const query = "SELECT lane FROM jobs WHERE serial = ? AND record ->> 'kind' <> 'resend'";
    return this.sql.get<{ lane: string }>(query, serial)?.lane;
  }

  isLongerThan(lane: string, length: number): boolean {
    return !!this.sql.get('SELECT 1 FROM jobs WHERE lane = ? LIMIT 1 OFFSET ?', lane, length);
  }

  lanes(): string[] {
    return this.sql
      .all<{ lane: string }>('SELECT lane FROM jobs GROUP BY lane ORDER BY min(seq)')
      .map(({ lane }) => lane);
  }
}
