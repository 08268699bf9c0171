import { BehaviorSubject, Subject } from 'rxjs';
import type { PresenceReport, PresenceRequest } from '../wire/presence.js';

export type SendPresenceRequest = (request: PresenceRequest) => void;

/** The frames about presence, which share the mailbox's socket and pass by its queues. */
export class PresenceFrames {
  /** Undefined while no socket is open. */
  readonly socket$ = new BehaviorSubject<SendPresenceRequest | undefined>(undefined);
  readonly reports$ = new Subject<PresenceReport>();
}
