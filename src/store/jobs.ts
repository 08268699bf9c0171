import type { Capability } from '../protocol/content.js';
import { parseJson } from '../wire/codec.js';
import type { Post } from '../wire/posts.js';
import type { Deadline, Moment, SentFile } from './sends.js';
import type { Sql, SqlValue } from './sql.js';

/** One post that the outbox owes. */
export interface NewJob {
  /** Names the job type, which a feature defines. */
  readonly kind: string;
  /** The jobs of one queue leave in order, and a queue that is stuck holds up no other. */
  readonly queue: string;
  /** The send that it belongs to. */
  readonly serial: number;
  readonly createdAt: number;
  /** What its age counts from. A job of format 1 has only `createdAt`. */
  readonly since?: Moment;
  /** Of a job that carries a message: the send's. */
  readonly deadline?: Deadline;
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
  /** Of a job that tells the Relay what became of attachments. */
  readonly files?: readonly SentFile[];
  /** Of a job that hands the history to a new device: the position that it has reached. */
  readonly position?: number;
  /** What a device must have announced for the post to go to it. */
  readonly capability?: Capability;
  /** Of an account's job that is held for one device: the newest device then. Any that joins meanwhile is owed it too. */
  readonly newestDeviceId?: number;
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
}

/** A queue whose name starts so is not worked on until its jobs are moved to another. */
export const ON_HOLD = 'held:';

export class JobTable {
  constructor(private readonly sql: Sql) {}

  /** A job that is `first` goes before the other jobs of its send. */
  add({ queue, ...job }: NewJob, first = false): void {
    this.sql.run('INSERT INTO jobs VALUES (NULL, ?, ?, ?, ?)', queue, job.serial, Number(!first), JSON.stringify(job));
  }

  /**
   * A queue's first jobs, by send. A damaged ciphertext is left out, to be made again. A job that is damaged itself is
   * named by its row.
   */
  first(queue: string, limit: number, skipped = 0): { jobs: Job[]; damaged: Pick<Job, 'seq' | 'serial'>[] } {
    return this.#select('queue = ? ORDER BY serial, phase, seq LIMIT ? OFFSET ?', queue, limit, skipped);
  }

  of(serial: number): Job[] {
    return this.#select('serial = ?', serial).jobs;
  }

  /** False if the job is gone. */
  setOutgoing(seq: number, outgoing: Outgoing | undefined): boolean {
    if (!outgoing) return this.sql.run('DELETE FROM ciphertexts WHERE seq = ?', seq).changes > 0;
    const query = 'REPLACE INTO ciphertexts SELECT seq, ? FROM jobs WHERE seq = ?';
    return this.sql.run(query, JSON.stringify(outgoing), seq).changes > 0;
  }

  /** False if the job was gone already. */
  delete(seq: number): boolean {
    return this.sql.run('DELETE FROM jobs WHERE seq = ?', seq).changes > 0;
  }

  deleteResendsOf(serial: number): void {
    this.sql.run("DELETE FROM jobs WHERE serial = ? AND record ->> 'kind' = 'resend'", serial);
  }

  deleteAllOf(serial: number): void {
    this.sql.run('DELETE FROM jobs WHERE serial = ?', serial);
  }

  /** The queue in which a send goes on, if it has a job left. A resend is no part of the send. */
  queueOf(serial: number): string | undefined {
    const query = "SELECT queue FROM jobs WHERE serial = ? AND record ->> 'kind' <> 'resend'";
    return this.sql.get<{ queue: string }>(query, serial)?.queue;
  }

  hasKind(queue: string, kind: string): boolean {
    return !!this.sql.get("SELECT 1 FROM jobs WHERE queue = ? AND record ->> 'kind' = ?", queue, kind);
  }

  isLongerThan(queue: string, length: number): boolean {
    return !!this.sql.get('SELECT 1 FROM jobs WHERE queue = ? LIMIT 1 OFFSET ?', queue, length);
  }

  /** Those that have jobs and are not on hold, oldest first. */
  queues(): string[] {
    const query = `SELECT queue FROM jobs WHERE queue NOT GLOB '${ON_HOLD}*' GROUP BY queue ORDER BY min(seq)`;
    return this.sql.all<{ queue: string }>(query).map(({ queue }) => queue);
  }

  /** The sends that have a job in a queue whose name starts so. */
  serialsIn(prefix: string): number[] {
    return this.sql
      .all<{ serial: number }>('SELECT serial FROM jobs WHERE queue GLOB ?', `${prefix}*`)
      .map(({ serial }) => serial);
  }

  /** Gives whether there was any job to move. */
  move(from: string, to: string): boolean {
    // Most calls find none, which a query does in a third of the time.
    if (!this.isLongerThan(from, 0)) return false;
    this.sql.run('UPDATE jobs SET queue = ? WHERE queue = ?', to, from);
    return true;
  }

  /** Gives the kinds of the jobs that it deleted. */
  purgeHeld(before: number): (string | null)[] {
    const query = `DELETE FROM jobs WHERE queue GLOB '${ON_HOLD}*' AND (NOT json_valid(record) OR record ->> 'createdAt' < ?)
      RETURNING iif(json_valid(record), record ->> 'kind', NULL) AS kind`;
    return this.sql.all<{ kind: string | null }>(query, before).map(({ kind }) => kind);
  }

  #select(where: string, ...params: SqlValue[]): { jobs: Job[]; damaged: Pick<Job, 'seq' | 'serial'>[] } {
    type Row = { seq: number; queue: string; serial: number; record: string; outgoing: string | null };
    const query = `SELECT seq, queue, serial, record, outgoing FROM jobs LEFT JOIN ciphertexts USING (seq) WHERE ${where}`;
    const jobs: Job[] = [];
    const damaged: Pick<Job, 'seq' | 'serial'>[] = [];
    for (const { seq, queue, serial, record, outgoing } of this.sql.all<Row>(query, ...params)) {
      const job = parseJson(record) as NewJob | undefined;
      if (!job?.kind) damaged.push({ seq, serial });
      else
        jobs.push(
          Object.assign(job, { seq, queue, outgoing: outgoing ? (parseJson(outgoing) as Outgoing) : undefined }),
        );
    }
    return { jobs, damaged };
  }
}
