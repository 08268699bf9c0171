export { type BridgeAddress, connectClient, connectClientOnSocket } from '../bridge/connect.js';
export { exposeClient } from '../bridge/host-session.js';
export type { BridgePort } from '../bridge/port-link.js';
export type { RemoteClient } from '../bridge/remote-client.js';
export { exposeClientOnSocket, type SocketHost, type SocketHostOptions } from '../bridge/socket-host.js';
export { SealstreamError } from '../core/errors.js';
