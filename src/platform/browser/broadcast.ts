import { fromEvent, map, Observable } from 'rxjs';

/** One end of a BroadcastChannel. It hears every other end in the origin, and not itself. */
export interface Broadcast<Message> {
  readonly received$: Observable<Message>;
  readonly post: (message: Message) => void;
}

/** Keeps the channel open for as long as what `use` gives is subscribed. */
export function onChannel<Message, T>(name: string, use: (end: Broadcast<Message>) => Observable<T>): Observable<T> {
  return new Observable((subscriber) => {
    const channel = new BroadcastChannel(name);
    const received$ = fromEvent<MessageEvent<Message>>(channel, 'message').pipe(map(({ data }) => data));
    use({ received$, post: (message) => channel.postMessage(message) }).subscribe(subscriber);
    return () => channel.close();
  });
}
