import { Component, inject, output } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Recipient } from 'sealstream/browser';
import { codeOf } from '../problems';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';
import { typedName } from '../ui/text';

@Component({
  selector: 'chat-new-chat',
  imports: [Problem],
  template: `
    <form class="stack" (submit)="$event.preventDefault(); direct.isBusy() || direct.run(startDirect(name.value))">
      <label>Their name <input #name required autofocus dir="auto" autocapitalize="none" /></label>
      <chat-problem [of]="direct" />
      <button class="primary" [attr.aria-disabled]="direct.isBusy()">Start conversation</button>
    </form>

    <h3>Or make a group</h3>
    <form
      class="stack"
      (submit)="$event.preventDefault(); group.isBusy() || group.run(startGroup(title.value, members.value))"
    >
      <label>Title <input #title required pattern=".*\\S.*" dir="auto" /></label>
      <label>Members, with commas between them <input #members dir="auto" autocapitalize="none" /></label>
      <chat-problem [of]="group" />
      <button class="quiet" [attr.aria-disabled]="group.isBusy()">Create group</button>
    </form>
  `,
})
export class NewChat {
  readonly started = output<Recipient>();
  private readonly sealstream = inject(SealstreamService);
  protected readonly direct = new Action();
  protected readonly group = new Action();

  protected async startDirect(name: string): Promise<void> {
    await this.requireAccount(typedName(name));
    this.started.emit(typedName(name));
  }

  protected async startGroup(title: string, names: string): Promise<void> {
    const members = names.split(',').map(typedName).filter(Boolean);
    await Promise.all(members.map((member) => this.requireAccount(member)));
    const { groupId } = await this.sealstream.groups.create({ title: title.trim(), members });
    this.started.emit({ groupId });
  }

  private async requireAccount(name: string): Promise<void> {
    await this.sealstream.safetyNumber(name).catch((error) => {
      throw codeOf(error) === 'UNKNOWN_ACCOUNT' ? new Error(`Nobody has the name “${name}”.`) : error;
    });
  }
}
