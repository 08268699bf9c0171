export { SealstreamTestingController } from '../angular/testing/controller.js';
export { provideSealstreamTesting } from '../angular/testing/provide-sealstream-testing.js';
export type { SentMessage } from '../angular/testing/script.js';
