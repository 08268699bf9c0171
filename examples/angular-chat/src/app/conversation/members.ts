import { Component, computed, inject, input } from '@angular/core';
import { SealstreamService } from 'sealstream/angular';
import type { Group } from 'sealstream/browser';
import { Action } from '../ui/action';
import { Problem } from '../ui/problem';
import { NamePipe } from '../ui/text';

/** A group's members, with an admin's controls. */
@Component({ selector: 'chat-members', imports: [NamePipe, Problem], templateUrl: './members.html' })
export class Members {
  readonly group = input.required<Group>();
  protected readonly me = inject(SealstreamService).account;
  protected readonly groups = inject(SealstreamService).groups;
  protected readonly action = new Action();
  protected readonly isAdmin = computed(() => this.group().admins.some((admin) => admin === this.me()));

  protected async add(field: HTMLInputElement): Promise<void> {
    await this.groups.addMembers(this.group().groupId, [field.value]);
    field.value = '';
  }
}
