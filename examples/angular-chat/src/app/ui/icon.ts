import { Component, computed, input } from '@angular/core';

const PATHS = {
  pending: 'M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4l3 2',
  sent: 'm5 13 4.5 4.5L19 7',
  delivered: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  read: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  viewed: 'm2 13 4.5 4.5L16 7M12 17l.5.5L22 7',
  failed: 'M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16M12 8v4.5M12 16v.1',
  send: 'M12 19V5M6 11l6-6 6 6',
  lock: 'M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3',
  back: 'm14 5-7 7 7 7',
  down: 'M12 5v14M6 13l6 6 6-6',
  close: 'm6 6 12 12M18 6 6 18',
  add: 'M12 5v14M5 12h14',
  more: 'M5 12h.5M11.75 12h.5M18.5 12h.5',
  info: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 11v5M12 8v.1',
  attach: 'M17 8v8a5 5 0 0 1-10 0V6.5a3.3 3.3 0 0 1 6.6 0V16a1.6 1.6 0 0 1-3.2 0V8',
  timer: 'M12 6a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15M10 3h4M12 13.5l3-3',
  file: 'M6 3h8l4 4v14H6zM13.5 3.5v4h4',
  pulse: 'M3 12h4l3-7 4 14 3-7h4',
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
