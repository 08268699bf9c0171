import { Component, computed, input } from '@angular/core';

const PATHS = {
  pending: 'M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4l3 2',
  sent: 'm5 13 4.5 4.5L19 7',
  delivered: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  read: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  viewed: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  failed: 'M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4.5M12 16v.1',
  send: 'M12 19V5M6 11l6-6 6 6',
  shield: 'M12 3 5 6v5.5c0 4.2 2.8 7.6 7 9.5 4.2-1.9 7-5.3 7-9.5V6zM9 12l2.2 2.2L15 10',
  lock: 'M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3',
  open: 'M8 16 17 7M9 7h8v8',
  bolt: 'M13 3 5 13.5h6L10.5 21 19 10h-6z',
};

@Component({
  selector: 'chat-icon',
  template: '<svg viewBox="0 0 24 24" aria-hidden="true"><path [attr.d]="path()" /></svg>',
})
export class Icon {
  readonly name = input.required<keyof typeof PATHS>();
  protected readonly path = computed(() => PATHS[this.name()]);
}
