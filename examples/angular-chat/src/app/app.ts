import { Component, inject } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import { SignIn } from './account/sign-in';
import { Messenger } from './messenger';
import { Session } from './session';
import { Action } from './ui/action';

@Component({
  selector: 'chat-app',
  imports: [Messenger, SignIn],
  template: `
    @if (session.account() === null) {
      <chat-sign-in />
    } @else if (sealstream.account()) {
      <chat-messenger />
    } @else {
      <main class="waiting">
        <h1>Sealstream</h1>
        <p role="status">{{ opening.problem() ?? 'Opening your messages…' }}</p>
        @if (opening.problem()) {
          <button class="quiet" (click)="resume()">Try again</button>
        }
      </main>
    }
  `,
})
export class App {
  protected readonly session = inject(Session);
  protected readonly sealstream = inject(SealstreamService);
  protected readonly opening = new Action();

  constructor() {
    this.resume();
  }

  protected resume(): void {
    const account = this.session.account();
    if (account !== null) void this.opening.run(this.session.open(account));
  }
}
