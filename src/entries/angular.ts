export { provideSealstream } from '../angular/provide-sealstream.js';
export { SealstreamService } from '../angular/sealstream-service.js';
export { SealstreamError } from '../core/errors.js';
