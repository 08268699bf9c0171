import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { openBucket } from '../../../src/relay/attachments/s3.js';
import { freePort } from './nginx.js';
import { temporaryFolder } from './server.js';

const KEY = { accessKeyId: 'relay', secretAccessKey: 'the secret of the test bucket' };

/** Runs SeaweedFS on loopback, with one empty bucket that asks for a key. */
export async function startS3(later) {
  const folder = temporaryFolder(later);
  const credentials = [{ accessKey: KEY.accessKeyId, secretKey: KEY.secretAccessKey }];
  writeFileSync(
    join(folder, 's3.json'),
    JSON.stringify({ identities: [{ name: 'relay', credentials, actions: ['Admin'] }] }),
  );
  const ports: Record<string, number> = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const name of ['port', 'port.grpc']) ports[`${part}.${name}`] = await freePort();
  const flags = {
    ...ports,
    dir: '.',
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    's3.config': 's3.json',
    's3.port.iceberg': 0,
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 64,
    'volume.max': 20,
  };
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const server = spawn('weed', ['server', '-s3', ...args], { cwd: folder, stdio: 'ignore' });
  await once(server, 'spawn').catch(() =>
    Promise.reject(new Error('weed was not found: put seaweedfs, from conda-forge, on the PATH')),
  );
  const exited = once(server, 'exit');
  later(() => (server.kill('SIGKILL'), exited));

  const s3 = { url: `http://127.0.0.1:${ports['s3.port']}/files`, ...KEY };
  const bucket = openBucket(s3);
  while (!(await bucket.createBucket().catch(() => false))) {
    if (server.exitCode !== null) throw new Error('SeaweedFS has ended');
    await pause(200);
  }
  return {
    s3,
    keys: async () => (await bucket.listObjects())!.map(({ Key }) => Key).filter((key) => !key.endsWith('/')),
  };
}
