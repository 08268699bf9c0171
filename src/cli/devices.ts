import { renderUnicodeCompact } from 'uqr';
import type { Device } from '../entries/index.js';
import { managing, type ManagingFlags, catchUp, show } from './managing.js';
import { complain } from './terminal-text.js';

/** The quiet zone that the QR standard asks for, in modules. */
const QR_BORDER = 4;
/** A scanner needs dark on light, whatever the terminal's theme is. The blocks draw the light modules. */
const WHITE_ON_BLACK = '\x1b[97;40m';
const RESET = '\x1b[0m';

const dayOf = (time: number | undefined): string =>
  time === undefined ? 'unknown' : new Date(time).toISOString().slice(0, 10);

const rowOf = ({ deviceId, name = '(no name)', createdAt, lastSeenAt, current }: Device): string[] => [
  String(deviceId),
  name,
  `linked ${dayOf(createdAt)}`,
  current ? 'this device' : `last seen ${dayOf(lastSeenAt)}`,
];

export const link = (flags: ManagingFlags): Promise<void> =>
  managing(flags, async (session) => {
    await catchUp(session);
    const linkCode = await session.client.devices.createLinkCode();
    if (process.stdout.isTTY && !flags.json) {
      console.log(
        renderUnicodeCompact(linkCode, { border: QR_BORDER }).replace(/^.+$/gm, `${WHITE_ON_BLACK}$&${RESET}`),
      );
      complain(
        'Scan this on the new device, or give it the code as SEALSTREAM_LINK_CODE. It works once, for 10 minutes',
      );
    }
    show(flags, { linkCode }, [[linkCode]]);
  });

export const list = (flags: ManagingFlags): Promise<void> =>
  managing(flags, async ({ client }) => {
    const devices = await client.devices.list();
    show(flags, devices, devices.map(rowOf));
  });

export const remove = (deviceId: number, flags: ManagingFlags): Promise<void> =>
  managing(flags, async ({ client }) => {
    await client.devices.remove(deviceId);
    show(flags, { removed: deviceId }, [[`Removed device ${deviceId}`]]);
  });
