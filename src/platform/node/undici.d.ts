// undici's main module loads a whole `fetch`, and makes its own agent the default of the process, which breaks some
// requests of Node's built-in `fetch`. So only these parts are imported.

declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}

declare module 'undici/lib/dispatcher/agent.js' {
  export { Agent as default } from 'undici';
}

declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
