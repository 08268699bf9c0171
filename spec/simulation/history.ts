/**
 * What a run saw, at the edges of the product: the app, the network and the disk. A device is named as `bob.1`, and
 * a message by the text that it carries.
 */
export type Happening =
  /** The device is owed this message. `stream` names those that must keep their order. */
  | { type: 'accepted'; id: string; stream: string }
  /** Its sender was told that it failed. */
  | { type: 'withdrawn'; id: string }
  /** The message was sent with a file. */
  | { type: 'fileOwed'; id: string }
  /** The app has downloaded it to its end, or was refused for good. */
  | { type: 'fileRead'; id: string; outcome: string }
  | { type: 'arrived'; id: string; relayId: string }
  /** A whole client also says which account it is `from`. */
  | { type: 'offered' | 'handled'; id: string; from?: string }
  /** The accounts that the device blocks from now on. */
  | { type: 'blocking'; accounts: readonly string[] }
  /** In the end: what the account's other devices block, unless mail was lost. */
  | { type: 'siblingBlocks'; accounts: readonly string[] }
  /** In the end: the messages in the history of a device that also has a handler. */
  | { type: 'historyHolds'; ids: readonly string[] }
  /** The work on a message failed before the handler saw it. With no `id`, it may have been any. */
  | { type: 'setback'; id?: string }
  | { type: 'reportedLost'; count: number }
  /** The client turned a group message down, and said so. That is its work, but does not excuse it if it was owed. */
  | { type: 'refused'; id?: string }
  /** The device's only copy was damaged. */
  | { type: 'damaged'; relayId: string }
  /** The device ended with no chance to record what it had done. A bare mailbox has no store, and `forgetsAll`. */
  | { type: 'crashed'; forgetsAll?: boolean }
  | { type: 'acknowledged'; relayIds: readonly string[] }
  /** At the mailbox level: the Relay has confirmed an acknowledgment over HTTP. */
  | { type: 'ackAnswered'; relayIds: readonly string[] }
  | { type: 'receiptsArrived'; receiptIds: readonly string[] }
  | { type: 'receiptOffered'; receiptId: string }
  | { type: 'receiptsHeld'; count: number }
  | { type: 'batchStarted' }
  | { type: 'ephemeralArrived' | 'ephemeralOffered'; relayId: string }
  /** A failed-work wait has run out. A new socket starts that wait again, and so postpones the retry. */
  | { type: 'retryDue' | 'retryPostponed' }
  | { type: 'pullStarted'; fromHead: boolean }
  | { type: 'pageArrived'; onlyFailedEntries: boolean }
  | { type: 'requested' | 'requestEnded'; route: string }
  | { type: 'encrypted'; key: string; ciphertext: string }
  /** The app gave a command, or started the client. */
  | { type: 'prompted' }
  | { type: 'outageBegan' | 'outageEnded' }
  | { type: 'stopped'; alive: readonly string[] }
  | { type: 'resumed' }
  | { type: 'relayRestored' }
  | { type: 'faultInjected'; fault: string }
  | { type: 'faultReported'; code: string; message: string }
  /** The device's history is to have this message, unless it is withdrawn; or to show it as retracted, if it has it. */
  | { type: 'entryOwed' | 'retracted'; id: string }
  /** What every device shows in the end. */
  | { type: 'historiesShown'; shown: Record<string, Shown>; hasLosses: boolean }
  | { type: 'ended'; backlog: readonly string[] };

export interface Shown {
  readonly entries: readonly { id: string; content: string; state?: string }[];
  readonly unread: Record<string, number>;
}

export type Entry = Happening & { readonly at: number; readonly device: string };
export type History = readonly Entry[];
export type Note = (device: string, happening: Happening) => void;
