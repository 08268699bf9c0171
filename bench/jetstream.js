// The other baseline: nats-server with JetStream on files, at its default settings, which do not sync before answering.
import { randomBytes } from 'node:crypto';
import { AckPolicy, jetstream, jetstreamManager, StorageType } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { BODY_BYTES, medianMs, outstanding, rate } from './measure.js';
import { inFolder, startServer } from './processes.js';

const body = randomBytes(BODY_BYTES);

function withStream(work) {
  return inFolder(async (folder) => {
    const args = ['--jetstream', '--store_dir', folder, '--addr', '127.0.0.1', '--port', '-1'];
    const server = await startServer(
      process.env.NATS_SERVER ?? 'nats-server',
      args,
      'stderr',
      /client connections on (\S+)/,
    );
    const connection = await connect({ servers: server.address });
    try {
      const manager = await jetstreamManager(connection);
      await manager.streams.add({ name: 'mail', subjects: ['mail'], storage: StorageType.File });
      return await work({ connection, manager, stream: jetstream(connection) });
    } finally {
      await connection.close();
      await server.stop();
    }
  });
}

export function jetStreamRates(count) {
  return withStream(async ({ connection, manager, stream }) => {
    const publish = await rate(count, () => outstanding(100, count, () => stream.publish('mail', body)));
    await manager.consumers.add('mail', { durable_name: 'reader', ack_policy: AckPolicy.Explicit });
    const consumer = await stream.consumers.get('mail', 'reader');
    const drain = await rate(count, async () => {
      let seen = 0;
      for await (const message of await consumer.consume()) {
        message.ack();
        if (++seen === count) break;
      }
      await connection.flush();
    });
    return { publish, drain };
  });
}

export const jetStreamPublishMs = (count) =>
  withStream(({ stream }) => medianMs(count, () => stream.publish('mail', body)));
