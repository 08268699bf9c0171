import { connectClient } from 'sealstream/bridge';

const PEER = 'echo';
const [list, form, field, problem] = ['ol', 'form', 'input', 'output'].map((name) => document.querySelector(name));

const port = new Promise((resolve) =>
  addEventListener(
    'message',
    ({ source, data, ports }) => source === window && data === 'sealstream' && resolve(ports[0]),
  ),
);
const client = port.then(connectClient);

const itemOf = ({ sender, body }) =>
  Object.assign(document.createElement('li'), { textContent: `${sender.account}: ${body}` });

const show = (error) => (problem.value = error.message);

client.then(({ conversations, identityChanges$ }) => {
  conversations
    .timeline(PEER)
    .subscribe({ next: (entries) => list.replaceChildren(...entries.map(itemOf)), error: show });
  // A real app compares safety numbers here, and then calls trustIdentity, as the chat example does.
  identityChanges$.subscribe(({ account }) => (problem.value = `${account} has a new key, so messages wait.`));
}, show);

/** A send that failed may still have been stored, so the same text is sent again under the same id. */
let failed;

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const text = field.value;
  const clientMessageId = failed?.text === text ? failed.clientMessageId : undefined;
  failed = undefined;
  field.value = problem.value = '';
  try {
    await (await client).enqueue(PEER, text, { clientMessageId });
  } catch (error) {
    failed = { text, clientMessageId: error.clientMessageId };
    field.value = text + field.value;
    show(error);
  }
});
