import { Pipe, type PipeTransform } from '@angular/core';
import type { Entry } from 'sealstream/browser';

const PREVIEW_CHARACTERS = 200;
/** Characters that hide or reverse text, but for the two joiners, which Persian and emoji need. */
const INVISIBLE = /(?!\u200c|\u200d)\p{Cf}/gu;

/** A name that somebody else chose. It shows its invisible characters, so that it cannot pose as another. */
export const visibleName = (name: string): string => name.replace(INVISIBLE, '\ufffd');

/** A name as it was typed, in the spelling that the SDK gives back: `Straße` is `strasse`. Turkish ı stays as it is. */
export const typedName = (text: string): string =>
  text
    .trim()
    .toLowerCase()
    .normalize()
    .replace(/[^ı]+/gu, (run) => run.toUpperCase().toLowerCase())
    .normalize();

export const textOf = ({ body }: Entry): string => (typeof body === 'string' ? body : '(Not text)');

/** The time is the sender's own claim, and may lie beyond what a Date can hold. */
export const timeOf = ({ sentAt }: Entry): Date => new Date(Math.min(sentAt, Date.now()));

@Pipe({ name: 'name' })
export class NamePipe implements PipeTransform {
  readonly transform = visibleName;
}

/** One line that stands for a message. */
@Pipe({ name: 'preview' })
export class PreviewPipe implements PipeTransform {
  transform(entry: Entry): string {
    if (entry.retracted) return 'This message was deleted';
    const files = entry.attachments?.map(({ name = 'File' }) => visibleName(name)) ?? [];
    return (textOf(entry) || files.join(', ')).slice(0, PREVIEW_CHARACTERS);
  }
}
