import * as t from 'io-ts';
import {
  challenge,
  deviceLink,
  deviceRecords,
  linkId,
  linkPayload,
  provenRegistration,
  registrationResult,
  tokenGrant,
  tokenRequest,
} from './accounts.js';
import { fileLimit, fileRef, newFile, part, partContent, partIndexes, partRef } from './attachments.js';
import { type Codec, integer, text } from './codec.js';
import { connection } from './connection.js';
import { groupChange, groupEndorsements, groupHistory, groupId, publicParams } from './groups.js';
import { certificate, claimedKeys, keyClaim, keyStatus, keyUpload } from './keys.js';
import { acknowledgment, acknowledgmentResult, deviceId, mailboxPage, pullRequest } from './mailbox.js';
import { errorCode, postResults, posts, sealedPosts, sharedPost, sharedPostResult } from './posts.js';
import { presenceUpdate } from './presence.js';

/**
 * `device` needs a device token. `open` needs none, but may name its caller. `sealed` hides its caller, so it shares
 * no connection with either of those. `admin` needs the operator's token, and a Relay that has none has no such route.
 */
export type Access = 'device' | 'open' | 'sealed' | 'admin';

export interface Route<Request, Response> {
  readonly method: 'GET' | 'POST';
  readonly path: string;
  readonly access: Access;
  readonly request: Codec<Request>;
  readonly response: Codec<Response>;
  /** Which of the two has bytes for its body, and not JSON. */
  readonly binary?: 'request' | 'response';
}

const nothing: Codec<object> = t.type({});

/** By its name, which is in the body so that it stays out of a proxy's log. */
const namedAccount = t.type({ account: text(0, 1024) });

function get<Response>(path: string, response: Codec<Response>): Route<object, Response> {
  return { method: 'GET', path: `/v1${path}`, access: 'open', request: nothing, response };
}

function post<Request, Response>(
  path: string,
  access: Access,
  request: Codec<Request>,
  response: Codec<Response>,
): Route<Request, Response> {
  return { method: 'POST', path: `/v1${path}`, access, request, response };
}

/** Every HTTP route, for the client to call and the Relay to serve. */
export const routes = {
  connection: get('/connection', connection),
  challenge: post('/auth/challenge', 'open', nothing, t.type({ challenge })),
  register: post('/auth/register', 'open', provenRegistration, registrationResult),
  token: post('/auth/token', 'open', tokenRequest, tokenGrant),
  certificate: post('/auth/certificate', 'device', nothing, t.type({ certificate })),

  pull: post('/mailbox/pull', 'device', pullRequest, mailboxPage),
  acknowledge: post('/mailbox/acknowledge', 'device', acknowledgment, acknowledgmentResult),

  send: post('/delivery/send', 'device', t.type({ posts }), t.type({ results: postResults })),
  sendSealed: post('/sealed/send', 'sealed', sealedPosts, t.type({ results: postResults })),
  sendShared: post('/sealed/group', 'sealed', sharedPost, sharedPostResult),

  keyStatus: post('/keys/status', 'device', nothing, keyStatus),
  uploadKeys: post('/keys/upload', 'device', keyUpload, nothing),
  claimKeys: post('/keys/claim', 'device', keyClaim, t.type({ accounts: claimedKeys })),

  createLink: post('/devices/link', 'device', deviceLink, nothing),
  readLink: post('/devices/link/read', 'open', t.type({ linkId }), t.type({ payload: linkPayload })),
  listDevices: post('/devices/list', 'device', nothing, t.type({ devices: deviceRecords })),
  removeDevice: post('/devices/remove', 'device', t.type({ deviceId }), nothing),
  updatePresence: post('/presence/update', 'device', presenceUpdate, nothing),
  deleteAccount: post('/account/delete', 'device', nothing, nothing),

  suspend: post('/admin/suspend', 'admin', namedAccount, nothing),
  resume: post('/admin/resume', 'admin', namedAccount, nothing),
  remove: post('/admin/remove', 'admin', namedAccount, nothing),
  freeName: post('/admin/free-name', 'admin', namedAccount, nothing),

  groupAuthority: get('/groups/authority', t.type({ publicParams })),
  changeGroup: post('/groups/change', 'device', groupChange, nothing),
  groupHistory: post('/groups/history', 'device', t.type({ groupId, after: integer(0) }), groupHistory),
  endorseGroup: post('/groups/endorse', 'device', t.type({ groupId }), groupEndorsements),
  fileLimit: get('/attachments/limit', t.type({ maxBytes: fileLimit })),
  createFile: post('/attachments/create', 'device', newFile, t.type({ storedParts: partIndexes })),
  uploadPart: { ...post('/attachments/upload', 'device', part, nothing), binary: 'request' },
  completeFile: post('/attachments/complete', 'device', fileRef, nothing),
  removeFile: post('/attachments/remove', 'device', fileRef, nothing),
  downloadPart: { ...post('/attachments/download', 'sealed', partRef, partContent), binary: 'response' },
} as const;

export const errorResponse = t.type({ error: t.type({ code: errorCode, message: t.string, retryable: t.boolean }) });

/** What an `Authorization` header can carry as a token. */
export const BEARER_TOKEN = /^[!-~]+$/;

/** Of every answer to a suspended account, a refused handshake included. */
export const SUSPENDED_STATUS = 423;
