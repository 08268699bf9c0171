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

client.then(({ conversations }) =>
  conversations.timeline(PEER).subscribe((entries) => list.replaceChildren(...entries.map(itemOf))),
);

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const text = field.value;
  form.reset();
  try {
    await (await client).enqueue(PEER, text);
  } catch (error) {
    field.value = text + field.value;
    problem.value = error.message;
  }
});
