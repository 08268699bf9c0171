import { Component, computed, input } from '@angular/core';

@Component({
  selector: 'chat-safety-number',
  template: `@for (block of blocks(); track $index) {
    <span>{{ block }}</span>
  }`,
})
export class SafetyNumber {
  readonly digits = input.required<string>();
  protected readonly blocks = computed(() => this.digits().match(/\d{5}/g));
}
