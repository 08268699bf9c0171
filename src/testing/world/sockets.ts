import { Observable, type Subscriber } from 'rxjs';
import type { Handshake, RelaySocketListener } from '../../relay/contract.js';
import type { Network, SocketEvent } from '../../transport/network.js';
import { parseJson } from '../../wire/codec.js';
import { SOCKET_PATH } from '../../wire/frames.js';
import { ABNORMAL_CLOSURE } from '../responses.js';
import type { Connection, Endpoint, RelayProcess, Wires } from './endpoint.js';
import { FRAMES, type Outcome, routeOf } from './interceptors.js';
import { atRelay, httpResponseOf } from './requests.js';

const SWITCHED: Outcome = { status: 101, body: '' };

type Attach = Extract<Handshake, { attach: unknown }>['attach'];

/** One direction of a socket. What goes in comes out in order, so a delayed frame holds back those behind it. */
interface Pipe {
  readonly write: (frames: readonly string[]) => void;
  readonly end: (notify: () => void) => void;
}

function frameRoute(text: string): string {
  return `${FRAMES}/${(parseJson(text) as { type?: string } | undefined)?.type ?? text}`;
}

function open(
  client: Subscriber<SocketEvent>,
  from: Endpoint,
  relay: RelayProcess,
  attach: Attach,
  wires: Wires,
): void {
  const { interceptors, latencyMs } = wires;
  let listener: RelaySocketListener | undefined;
  let carries = true;

  const closeAtClient = (code: number): void => {
    client.next({ type: 'closed', code });
    client.complete();
  };
  const closeAtRelay = (): void => {
    const closing = listener;
    listener = undefined;
    relay.connections.delete(connection);
    closing?.closed();
  };
  const connection = {
    silence: () => void (carries = false),
    cut: () => {
      carries = false;
      from.machine.after(0, () => closeAtClient(ABNORMAL_CLOSURE));
      relay.machine.after(0, closeAtRelay);
    },
  } satisfies Connection;

  function pipe(receiver: Endpoint['machine'], receive: (frames: readonly string[]) => void): Pipe {
    let queue = Promise.resolve();
    const arrive = (work: () => void): void => void (carries && receiver.after(latencyMs, work));
    const inspect = async (frames: readonly string[]): Promise<void> => {
      const passed: string[] = [];
      const deliver = (text: unknown): Promise<Outcome> => (passed.push(String(text)), Promise.resolve(SWITCHED));
      let outcome = SWITCHED;
      for (const text of frames) {
        if (!carries || typeof outcome === 'string') break;
        outcome = await interceptors.carry(
          { from, route: frameRoute(text), sealed: false, headers: {}, content: text },
          deliver,
        );
      }
      if (passed.length > 0) arrive(() => receive(passed));
      if (outcome === 'lost') receiver.after(latencyMs, connection.cut);
      if (typeof outcome === 'string') connection.silence();
    };
    // Each write takes a step of its own, so that interceptors see one order whatever the real timing.
    const inTurn = (work: () => void | Promise<void>): void =>
      void from.uplink.after(0, () => void (queue = queue.then(work)));
    return {
      write: (frames) => inTurn(() => (interceptors.seeFrames() ? inspect(frames) : arrive(() => receive(frames)))),
      end: (notify) => inTurn(() => arrive(notify)),
    };
  }

  const up = pipe(relay.machine, (frames) => frames.forEach((frame) => listener?.received(frame)));
  const down = pipe(from.machine, (frames) => client.next({ type: 'received', frames }));
  const send = (text: string): void => void (from.machine.isAlive() && !client.closed && up.write([text]));

  from.machine.after(latencyMs, () => client.next({ type: 'opened', send }));
  from.connections.add(connection);
  relay.connections.add(connection);
  client.add(() => {
    from.connections.delete(connection);
    if (from.machine.isAlive()) up.end(closeAtRelay);
  });
  listener = attach({
    send: (frames) => void (relay.machine.isAlive() && down.write(frames)),
    bufferedBytes: () => 0,
    close(code) {
      down.end(() => closeAtClient(code));
      relay.machine.after(0, closeAtRelay);
    },
  });
}

export function worldSockets(from: Endpoint, wires: Wires): Network['connect'] {
  const { machine, uplink, device } = from;
  return (_url, protocols) =>
    new Observable((client) => {
      if (!machine.isAlive()) return;
      let accepted: { relay: RelayProcess; attach: Attach } | undefined;
      const shakeHands = async (relay: RelayProcess): Promise<Outcome> => {
        const handshake = await relay.core.handshake(protocols, device.address);
        if ('refusal' in handshake) return httpResponseOf(handshake.refusal);
        accepted = { relay, attach: handshake.attach };
        return SWITCHED;
      };
      const deliver = (): Promise<Outcome> =>
        new Promise((settle) =>
          uplink.after(wires.latencyMs, () => settle(atRelay(wires.relayFor(from), wires, shakeHands))),
        );
      const end = (outcome: Outcome): void => {
        if (outcome === 'hung' || client.closed) return;
        const status = outcome === 'lost' ? undefined : outcome.status;
        if (accepted && status === 101 && wires.relayFor(from) === accepted.relay) {
          return open(client, from, accepted.relay, accepted.attach, wires);
        }
        machine.after(wires.latencyMs, () => {
          client.next({ type: 'closed', code: ABNORMAL_CLOSURE, status: status === 101 ? undefined : status });
          client.complete();
        });
      };
      const parcel = { from, route: routeOf(SOCKET_PATH), sealed: false, headers: {}, content: '' };
      uplink.after(0, () => void wires.interceptors.carry(parcel, deliver).then(end).catch(wires.fail));
    });
}
