import { type EnvironmentProviders, inject, makeEnvironmentProviders } from '@angular/core';
import { warnOfUnknownOptions } from '../../core/warnings.js';
import { accountName } from '../../wire/account-name.js';
import { CLIENT_SOURCE, ownedClients } from '../client-source.js';
import { SealstreamService } from '../sealstream-service.js';
import { SCRIPT, SealstreamTestingController } from './controller.js';
import { Script } from './script.js';
import { scriptedClient } from './scripted-client.js';

/**
 * Provides the real `SealstreamService` over a scripted client, and the {@link SealstreamTestingController} that
 * scripts it. It needs no native code and no network. The account is `me` by default. `history` is the
 * client option of that name.
 */
export function provideSealstreamTesting(options: { account?: string; history?: boolean } = {}): EnvironmentProviders {
  warnOfUnknownOptions('provideSealstreamTesting', options, ['account', 'history']);
  const account = accountName(options.account ?? 'me');
  return makeEnvironmentProviders([
    { provide: SCRIPT, useFactory: () => new Script(account, !!options.history) },
    { provide: CLIENT_SOURCE, useFactory: () => ownedClients(() => scriptedClient(inject(SCRIPT))) },
    { provide: SealstreamService, useFactory: () => new SealstreamService() },
    { provide: SealstreamTestingController, useFactory: () => new SealstreamTestingController() },
  ]);
}
