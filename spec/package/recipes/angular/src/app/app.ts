import { Component, inject } from '@angular/core';
import { takeUntilDestroyed } from '@angular/core/rxjs-interop';
import { SealstreamService } from 'sealstream/angular';

@Component({
  selector: 'app-root',
  template: `{{ sealstream.account() ? 'Signed in as ' + sealstream.account() : 'Signing in' }}`,
})
export class App {
  protected readonly sealstream = inject(SealstreamService);

  constructor() {
    this.sealstream
      .consume(({ sender, body }) => this.sealstream.enqueue(sender.account, `${body}, from a page`))
      .pipe(takeUntilDestroyed())
      .subscribe();
  }
}
