import { Component, input } from '@angular/core';
import type { Action } from './action';

/** Says why an action failed, in the place where it was asked for. */
@Component({
  selector: 'chat-problem',
  template: `@if (of().problem(); as problem) {
    <p class="problem" role="alert">{{ problem }}</p>
  }`,
})
export class Problem {
  readonly of = input.required<Action>();
}
