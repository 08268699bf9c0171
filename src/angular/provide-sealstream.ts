import { type EnvironmentProviders, inject, makeEnvironmentProviders, PLATFORM_ID } from '@angular/core';
import { NEVER, type Observable, of } from 'rxjs';
import type { Client } from '../client/api.js';
import { SealstreamError } from '../core/errors.js';
import { CLIENT_SOURCE, type ClientSource, ownedClients } from './client-source.js';
import { SealstreamService } from './sealstream-service.js';

function inert(): ClientSource {
  return { client$: NEVER, ended$: of(new SealstreamError('UNSUPPORTED', 'There is no client in server rendering')) };
}

/**
 * Provides {@link SealstreamService}. `factory` runs when the service is first injected, and never on the server. It
 * may use `inject()` before its first `await`, and may take as long as a login does. An Observable may give one client
 * after another. The service closes each when the next one comes, or when its injector is destroyed.
 */
export function provideSealstream(
  factory: () => Client | PromiseLike<Client> | Observable<Client>,
): EnvironmentProviders {
  const isServer = (): boolean => inject<unknown>(PLATFORM_ID, { optional: true }) === 'server';
  return makeEnvironmentProviders([
    { provide: CLIENT_SOURCE, useFactory: () => (isServer() ? inert() : ownedClients(factory)) },
    { provide: SealstreamService, useFactory: () => new SealstreamService() },
  ]);
}
