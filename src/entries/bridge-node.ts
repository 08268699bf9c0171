export { type BridgeAddress, connectClient } from '../bridge/connect.js';
export { exposeClient } from '../bridge/host-session.js';
export { connectClientOnSocket, exposeClientOnSocket } from '../bridge/node-socket.js';
export type { BridgePort } from '../bridge/port-link.js';
export type { RemoteClient } from '../bridge/remote-client.js';
export type { SocketHost, SocketHostOptions } from '../bridge/socket-host.js';
export { SealstreamError } from '../core/errors.js';
