import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { temporaryFolder } from './server.js';

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as any;
  await once(server.close(), 'close');
  return port;
}

function accepts(port) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect').then(
    () => socket.destroy(),
    () => false,
  );
}

/** Runs nginx on the contents of an `http` block, which `configure` makes for a port. Gives its URL. */
export async function startNginx(later, configure, files = {}) {
  const [folder, port] = [temporaryFolder(later), await freePort()];
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  const conf = `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${paths.join(' ')} ${configure(port)} }`;
  for (const [name, content] of Object.entries<any>({ ...files, 'nginx.conf': conf }))
    writeFileSync(join(folder, name), content);

  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const nginx = spawn('nginx', ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'], { env });
  await once(nginx, 'spawn').catch(() => Promise.reject(new Error('nginx was not found: apt-get install nginx')));
  const log = text(nginx.stderr);
  later(() => (nginx.kill('SIGKILL'), log));
  while (!(await accepts(port))) {
    if (nginx.exitCode !== null) throw new Error(await log);
    await pause(20);
  }
  return `http://127.0.0.1:${port}`;
}
