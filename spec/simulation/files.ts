import type { Attachment, Messenger } from 'sealstream';

/** The content follows from the message's id, so a recipient can check it. Every fifth file has several parts. */
const contentOf = (id: string) => Buffer.alloc(Number(id.slice(1)) % 5 === 0 ? 600_000 : 3000, id);

export const fileFor = (id: string) => new File([contentOf(id)], id);

/** Says how a download ended. It rejects if another try may do better. */
export async function readFile(client: Messenger, id: string, attachment: Attachment, signal: AbortSignal) {
  try {
    const chunks: Uint8Array[] = [];
    for await (const chunk of await client.attachments.download(attachment, { signal })) chunks.push(chunk);
    return attachment.name === id && contentOf(id).equals(Buffer.concat(chunks)) ? 'whole' : 'another';
  } catch (error: any) {
    if (!String(error.code).startsWith('ATTACHMENT_')) throw error;
    return error.code as string;
  }
}
