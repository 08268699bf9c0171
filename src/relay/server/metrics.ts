import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Context, Tally } from '../context.js';
import type { RelayResponse } from '../contract.js';

export interface Metrics {
  readonly count: Context['count'];
  readonly sockets: Pick<Gauge, 'inc' | 'dec'>;
  answered(route: string, status: number, durationMs: number): void;
  report(): Promise<RelayResponse>;
}

const TALLIES: Record<Tally, readonly [name: string, help: string]> = {
  messagesStored: ['messages_stored', 'Messages put in a mailbox'],
  messagesAcknowledged: ['messages_acknowledged', 'Messages removed by their recipient'],
  messagesExpired: ['messages_expired', 'Messages deleted unacknowledged'],
  messagesCorrupt: ['messages_corrupt', 'Reads of a message that failed its checksum'],
  postsRepeated: ['posts_repeated', 'Posts dropped as repeats'],
  postsRefused: ['posts_refused', 'Posts refused for their recipient, device set, size or a full mailbox'],
  attachmentsStored: ['attachments_stored', 'Attachments whose upload was completed'],
  attachmentsExpired: ['attachments_expired', 'Attachments deleted for their age, unfinished ones included'],
  attachmentBytesUploaded: ['attachment_uploaded_bytes', 'Bytes of attachments stored'],
  attachmentBytesDownloaded: ['attachment_downloaded_bytes', 'Bytes of attachments served'],
  wakesSent: ['wakes_sent', 'Calls of the wake webhook that succeeded'],
  wakesFailed: ['wakes_failed', 'Calls of the wake webhook that failed'],
};

/** Each Relay has its own registry, so that it leaves the metrics of an app that embeds it alone. */
export function createMetrics(): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const counters = new Map(
    Object.entries(TALLIES).map(([tally, [name, help]]) => [
      tally,
      new Counter({ name: `sealstream_${name}_total`, help, registers }),
    ]),
  );
  const requests = new Histogram({
    name: 'sealstream_request_duration_seconds',
    help: 'HTTP requests, from their headers to their answer',
    labelNames: ['route', 'status'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers,
  });
  const memory = new Gauge({ name: 'process_resident_memory_bytes', help: 'Resident memory', registers });
  return {
    sockets: new Gauge({ name: 'sealstream_sockets', help: 'Open WebSockets', registers }),
    count: (tally, amount) => counters.get(tally)?.inc(amount),
    answered: (route, status, durationMs) => requests.observe({ route, status }, durationMs / 1000),
    async report() {
      memory.set(process.memoryUsage.rss());
      return { status: 200, headers: { 'content-type': registry.contentType }, body: await registry.metrics() };
    },
  };
}
