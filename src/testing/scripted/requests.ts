import { Observable } from 'rxjs';
import { invalidArgument } from '../../core/errors.js';
import type { HttpResponse, Network } from '../../transport/network.js';
import { PROTOCOL_VERSION } from '../../wire/limits.js';
import { type Acknowledgment, mailboxPage } from '../../wire/mailbox.js';
import { routes } from '../../wire/routes.js';
import { marksOf } from '../marbles.js';
import { connectionLost, responseOf } from '../responses.js';
import type { Activity, ScriptedAnswer } from './script.js';
import { attempts, type Stage } from './stage.js';

const OUTCOMES = ['answered', 'request-lost', 'response-lost', 'hung'];

interface Call {
  readonly activity: Activity;
  readonly ids: readonly string[];
  readonly answer: ScriptedAnswer;
  /** What a healthy Relay does with the request. */
  readonly serve: () => object;
}

function timed(answer: ScriptedAnswer, { script }: Stage): { delayMs: number; answer: ScriptedAnswer } {
  if (typeof answer !== 'string' || OUTCOMES.includes(answer)) return { delayMs: 0, answer };
  const [{ at, symbol } = { at: 0, symbol: '-' }, ...more] = marksOf(answer);
  const values = { '-': 'hung', '|': 'answered', '#': 'request-lost', ...script.values };
  const value = Reflect.get(values, symbol) as ScriptedAnswer | undefined;
  if (value === undefined || more.length > 0) {
    throw invalidArgument(`"${answer}" is not one of ${OUTCOMES.join(', ')}, nor a marble with one known value`);
  }
  return { delayMs: at, answer: value };
}

/** Undefined when the connection is lost. */
function respond(answer: ScriptedAnswer, { serve }: Call, { mail }: Stage): HttpResponse | undefined {
  if (answer === 'answered') return responseOf({ body: serve() });
  if (answer === 'response-lost') serve();
  if (typeof answer === 'string') return undefined;
  if ('status' in answer || 'body' in answer) return responseOf(answer);
  if ('acknowledged' in answer) serve();
  if (mailboxPage.is(answer)) [...answer.messages, ...(answer.receipts ?? [])].forEach(mail.add);
  return responseOf({ body: answer });
}

export function scriptedRequests(stage: Stage): Network['request'] {
  const { script, mail, log, after } = stage;
  const nextPull = attempts<ScriptedAnswer, { cursor?: string }>(script.pulls, 'answered');
  const nextAck = attempts<ScriptedAnswer, Acknowledgment>(script.acks, 'answered');
  const nextLookup = attempts<ScriptedAnswer, undefined>(script.lookups, 'answered');

  function callOf(url: string, body = '{}'): Call {
    if (url.endsWith(routes.pull.path)) {
      const { cursor } = JSON.parse(body) as { cursor?: string };
      const ids = cursor === undefined ? [] : [cursor];
      return { activity: 'pull', ids, answer: nextPull({ cursor }), serve: () => mail.pull(cursor) };
    }
    if (url.endsWith(routes.acknowledge.path)) {
      const ack = JSON.parse(body) as Acknowledgment;
      const ids = [...ack.messageIds, ...(ack.receiptIds ?? [])];
      return { activity: 'ack', ids, answer: nextAck(ack), serve: () => mail.acknowledge(ack) };
    }
    const serve = (): object => ({ protocolVersion: PROTOCOL_VERSION });
    return { activity: 'lookup', ids: [], answer: nextLookup(undefined), serve };
  }

  return ({ url, body }) =>
    new Observable((subscriber) => {
      try {
        const call = callOf(url, body as string | undefined);
        const { delayMs, answer } = timed(call.answer, stage);
        let isOpen = true;
        log(call.activity, ...call.ids);
        subscriber.add(() => isOpen && log('abort', call.activity));
        if (answer === 'hung') return stage.cause(`${call.activity} hangs`);
        return after(delayMs, () => {
          isOpen = false;
          const response = respond(answer, call, stage);
          if (response?.status !== 200) stage.cause(`${call.activity} ${response?.status ?? 'lost'}`);
          else if (delayMs > 0) stage.cause(`${call.activity} answered`);
          if (!response) return subscriber.error(connectionLost());
          subscriber.next(response);
          subscriber.complete();
        });
      } catch (error) {
        return stage.fail(error);
      }
    });
}
