import { BlockTable } from './blocks.js';
import { Contacts } from './contacts.js';
import { ConversationTable } from './conversations.js';
import { CopyTable } from './copies.js';
import { Counts } from './counts.js';
import { DeliveryTable } from './deliveries.js';
import { EarlyUpdateTable } from './early-updates.js';
import { EntryTable } from './entries.js';
import { EntryContentTable } from './entry-contents.js';
import { ExpiryTable } from './expiries.js';
import { type Distribution, GroupRecords, type GroupState, HolderTable, RevisionTable } from './groups.js';
import { ParkedTable, RequestedTable, UnknownContentTable } from './held-mail.js';
import { InboxTable } from './inbox.js';
import { JobTable } from './jobs.js';
import { KeptFileTable } from './kept-files.js';
import { KeyMaterial } from './key-material.js';
import { OwedReceiptTable } from './owed-receipts.js';
import { SendTable } from './sends.js';
import { SentEditTable } from './sent-edits.js';
import { Settings } from './settings.js';
import type { Sql } from './sql.js';
import { UpdateVersionTable } from './update-versions.js';
import { WordIndex } from './word-index.js';
import { WrittenToTable } from './written-to.js';

export interface Tables {
  readonly settings: Settings;
  readonly counts: Counts;
  readonly contacts: Contacts;
  readonly keys: KeyMaterial;
  readonly inbox: InboxTable;
  readonly parked: ParkedTable;
  readonly requested: RequestedTable;
  readonly unknownContent: UnknownContentTable;
  readonly owedReceipts: OwedReceiptTable;
  readonly sends: SendTable;
  readonly jobs: JobTable;
  readonly copies: CopyTable;
  readonly groups: GroupRecords<GroupState>;
  readonly distributions: GroupRecords<Distribution>;
  readonly holders: HolderTable;
  readonly revisions: RevisionTable;
  readonly deliveries: DeliveryTable;
  readonly sentEdits: SentEditTable;
  readonly earlyUpdates: EarlyUpdateTable;
  readonly updateVersions: UpdateVersionTable;
  readonly expiries: ExpiryTable;
  readonly conversations: ConversationTable;
  readonly entries: EntryTable;
  readonly words: WordIndex;
  readonly keptFiles: KeptFileTable;
  readonly blocks: BlockTable;
  readonly writtenTo: WrittenToTable;
}

/** The tables, for one operation. */
export function tablesOf(sql: Sql): Tables {
  const counts = new Counts(sql);
  const conversations = new ConversationTable(sql);
  const words = new WordIndex(sql);
  return {
    counts,
    settings: new Settings(sql),
    contacts: new Contacts(sql),
    keys: new KeyMaterial(sql),
    inbox: new InboxTable(sql, counts),
    parked: new ParkedTable(sql),
    requested: new RequestedTable(sql),
    unknownContent: new UnknownContentTable(sql),
    owedReceipts: new OwedReceiptTable(sql),
    sends: new SendTable(sql, counts),
    jobs: new JobTable(sql),
    copies: new CopyTable(sql),
    groups: new GroupRecords(sql, 'groups'),
    distributions: new GroupRecords(sql, 'distributions'),
    holders: new HolderTable(sql),
    revisions: new RevisionTable(sql),
    deliveries: new DeliveryTable(sql),
    sentEdits: new SentEditTable(sql),
    earlyUpdates: new EarlyUpdateTable(sql),
    updateVersions: new UpdateVersionTable(sql),
    expiries: new ExpiryTable(sql),
    conversations,
    entries: new EntryTable(sql, conversations, new EntryContentTable(sql, counts, words)),
    words,
    keptFiles: new KeptFileTable(sql),
    blocks: new BlockTable(sql),
    writtenTo: new WrittenToTable(sql),
  };
}
