import type { History } from './history.js';

/** What this device shows in the end, and what each of the others does. Undefined at the levels without a history. */
function ending(history: History) {
  const last = history.find((entry) => entry.type === 'historiesShown');
  if (!last) return undefined;
  const others = Object.entries(last.shown).filter(([device]) => device !== last.device);
  return { ...last, own: last.shown[last.device], others };
}

const idsOf = (history: History, type: string) =>
  history.flatMap((entry) => (entry.type === type && 'id' in entry ? entry.id! : []));

export function* keptOnce(history: History) {
  const end = ending(history);
  if (!end) return;
  const ids = end.own.entries.map(({ id }) => id);
  for (const [index, id] of ids.entries()) if (ids.indexOf(id) !== index) yield `shows ${id} twice`;
  const withdrawn = idsOf(history, 'withdrawn');
  for (const id of idsOf(history, 'entryOwed'))
    if (!ids.includes(id) && !withdrawn.includes(id) && !end.hasLosses) yield `does not show ${id}`;
}

export function* handledIsKept(history: History) {
  const held = history.find((entry) => entry.type === 'historyHolds')?.ids;
  for (const id of held ? idsOf(history, 'handled') : []) {
    const { length } = held!.filter((each) => each === id);
    if (length !== 1) yield `handled ${id}, and shows it ${length} times`;
  }
}

export function* updatesAgree(history: History) {
  const end = ending(history);
  if (!end || end.hasLosses) return;
  const retracted = idsOf(history, 'retracted');
  for (const { id, content } of end.own.entries) {
    if (retracted.includes(id) && !content.includes('"retracted":true')) yield `still shows ${id}, which was retracted`;
    for (const [device, { entries }] of end.others) {
      const theirs = entries.find((entry) => entry.id === id);
      if (theirs && theirs.content !== content) yield `shows ${id} as ${content}, and ${device} as ${theirs.content}`;
    }
  }
}

export function* ownDevicesAgree(history: History) {
  const end = ending(history);
  if (!end || end.hasLosses) return;
  const accountOf = (device: string) => device.split('.')[0];
  for (const [device, { entries, unread }] of end.others.filter(
    ([other]) => accountOf(other) === accountOf(end.device),
  )) {
    for (const [name, count] of Object.entries(end.own.unread))
      if ((unread[name] ?? 0) !== count) yield `has ${count} unread with ${name}, and ${device} has ${unread[name]}`;
    for (const { id, state } of end.own.entries) {
      const theirs = entries.find((entry) => entry.id === id);
      if (theirs && theirs.state !== state) yield `shows ${id} as ${state}, and ${device} as ${theirs.state}`;
    }
  }
}
