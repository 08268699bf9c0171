import { Observable, Subscription } from 'rxjs';
import type { Run } from '../../src/testing/run.js';
import type { Device, Endpoint, Wires } from '../../src/testing/world/endpoint.js';
import { createInterceptors, routeOf } from '../../src/testing/world/interceptors.js';
import { worldRequests } from '../../src/testing/world/requests.js';
import { worldSockets } from '../../src/testing/world/sockets.js';
import type { Network } from '../../src/transport/network.js';
import type { Entry, Happening, Note } from './history.js';
import type { Bug } from './planted-bugs.js';
import { relayProcess } from './relay-process.js';

export interface Host extends Device {
  readonly name: string;
  /** How many outages cover it now. */
  outages: number;
  life?: Life;
}

export type Stage = ReturnType<typeof createStage>;
export type Life = ReturnType<typeof boot>;

/** A process on a device: its clock, and a network that notes what passes. */
function boot(run: Run, wires: Wires, host: Host, note: (happening: Happening) => void, bug: Bug) {
  const machine = run.machine(host.name);
  const endpoint: Endpoint = { device: host, machine, uplink: run.machine('the network'), connections: new Set() };
  const [request, connect] = [worldRequests(endpoint, wires), worldSockets(endpoint, wires)];
  const open = new Map<Subscription, string>();
  machine.jumpWallClock(host.wallOffsetMs);

  const tracked = <T>(route: string, source$: Observable<T>, see: (event: T) => T) =>
    new Observable<T>((subscriber) => {
      if (!machine.isAlive()) return;
      const running = new Subscription(() => open.delete(running) && note({ type: 'requestEnded', route }));
      open.set(running, route);
      note({ type: 'requested', route });
      // A request is over before its caller hears of it, and so before the next can start.
      const end = () => route !== 'mailbox/connect' && open.delete(running) && note({ type: 'requestEnded', route });
      running.add(
        source$.subscribe({
          next: (event) => (end(), subscriber.next(see(event))),
          error: (error) => (end(), subscriber.error(error)),
          complete: () => subscriber.complete(),
        }),
      );
      return running;
    });

  function sent(text: unknown) {
    if (machine.isAlive() && typeof text === 'string' && text.includes('"messageIds"')) {
      note({ type: 'acknowledged', relayIds: JSON.parse(text).messageIds });
    }
  }
  function received(text = '') {
    const receiptIds = [...text.matchAll(/"receiptId":"([\w-]+)"/g)].map(([, id]) => id);
    if (receiptIds.length > 0) note({ type: 'receiptsArrived', receiptIds });
  }

  const network: Network = {
    request: (outgoing) => {
      const request$ = new Observable<any>(
        (subscriber) => (sent(outgoing.body), request(outgoing).subscribe(subscriber)),
      );
      return tracked(routeOf(outgoing.url), request$, (response) => (received(response.body), response));
    },
    connect: (url, protocols) =>
      tracked(routeOf(url), connect(url, protocols), (event) => {
        if (event.type === 'received') event.frames.forEach(received);
        return event.type === 'opened' ? { ...event, send: (text) => (sent(text), event.send(text)) } : event;
      }),
    release: () => undefined,
  };

  return {
    ...endpoint,
    network: bug.network?.(network) ?? network,
    /** App code sleeps on this, so that it dies with its process. */
    sleep: (ms: number) => new Promise<void>((wake) => machine.after(ms, wake)),
    /** Whatever would keep the process from exiting. */
    alive: () => [...machine.leaks(), ...open.values()],
    kill() {
      machine.kill();
      [...open.keys()].forEach((running) => running.unsubscribe());
    },
  };
}

/** The virtual world's clock, network and Relay, with every part within reach of a fault. */
export function createStage(run: Run, { latencyMs = 0, bug = {} as Bug } = {}) {
  const history: Entry[] = [];
  const note: Note = (device, happening) => void history.push({ at: run.clock.now, device, ...happening });
  const hosts: Host[] = [];
  const relay = relayProcess(run, bug);
  const isOffline = ({ device }: Endpoint) => (device as Host).outages > 0;
  const interceptors = createInterceptors(run, (account) => (from) => from.device.account === account);
  const relayFor = (endpoint: Endpoint) => (isOffline(endpoint) ? undefined : relay.current());
  const wires: Wires = { latencyMs, interceptors, isOffline, relayFor, fail: run.fail };
  run.cleanUps.unshift(async () => hosts.forEach(({ life }) => life?.kill()));

  return {
    run,
    bug,
    history,
    note,
    relay,
    interceptors,
    hosts,
    addHost(account: string, deviceId: number): Host {
      const address = `2001:db8:${hosts.length + 1}::1`;
      hosts.push({ name: `${account}.${deviceId}`, account, deviceId, address, wallOffsetMs: 0, outages: 0 });
      return hosts.at(-1)!;
    },
    boot: (host: Host) => (host.life = boot(run, wires, host, (happening) => note(host.name, happening), bug)),
  };
}
