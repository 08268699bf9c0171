// Ends the process, with the reason, if a port is not free. `npm start` runs this first, so that it needs no install.
import { once } from 'node:events';
import { createServer } from 'node:net';

function refuse(reason) {
  console.error(`The example cannot start. ${reason}`);
  process.exit(1);
}

async function reserve(variable, fallback) {
  const port = Number(process.env[variable] ?? fallback);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) refuse(`${variable} must be a number from 1 to 65535.`);
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening').catch(({ code }) => {
    const problem = code === 'EADDRINUSE' ? 'is taken' : `cannot be used (${code})`;
    refuse(`Port ${port} ${problem}. Stop the program that has it, or set ${variable} to another port.`);
  });
  return server;
}

const servers = [await reserve('PORT', 4200), await reserve('RELAY_PORT', 4201)];
export const [webPort, relayPort] = servers.map((server) => server.address().port);
await Promise.all(servers.map((server) => once(server.close(), 'close')));
