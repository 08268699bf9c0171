import { Component, computed, input } from '@angular/core';

@Component({
  selector: 'chat-avatar',
  template: '{{ initial() }}',
  host: { 'aria-hidden': 'true', '[style.--hue]': 'hue()' },
})
export class Avatar {
  readonly name = input.required<string>();
  protected readonly initial = computed(() => [...this.name()][0]);
  protected readonly hue = computed(() => [...this.name()].reduce((hue, c) => (hue * 31 + c.charCodeAt(0)) % 360, 0));
}
