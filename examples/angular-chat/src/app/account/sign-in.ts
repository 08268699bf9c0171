import { Component, inject, signal } from '@angular/core';
import { Chats, ECHO } from '../chats';
import { Session } from '../session';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';
import { typedName } from '../ui/text';

const MAX_NAME_LENGTH = 128;

@Component({ selector: 'chat-sign-in', imports: [Problem], templateUrl: './sign-in.html' })
export class SignIn {
  private readonly session = inject(Session);
  private readonly chats = inject(Chats);
  protected readonly action = new Action();
  protected readonly isLinking = signal(false);

  protected async signIn(name: string, code: string): Promise<void> {
    const account = typedName(name);
    if (!account || account.length > MAX_NAME_LENGTH) throw new Error(`A name has 1 to ${MAX_NAME_LENGTH} characters.`);
    await this.session.open(account, this.isLinking() ? code : undefined);
    this.chats.open(this.isLinking() ? null : ECHO);
  }
}
