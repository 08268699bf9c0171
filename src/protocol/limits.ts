export const MAX_BODY_BYTES = 128 * 1024;
export const MAX_ID_LENGTH = 128;
export const MAX_CONTENT_TYPE_LENGTH = 256;
export const IDS_PER_DELIVERY_RECEIPT = 100;
export const MAX_RESENDS = 5;
export const ACCESS_KEY_BYTES = 16;
export const MAX_ATTACHMENTS = 32;
export const MAX_FILE_NAME_LENGTH = 255;
/** In UTF-16 units. The longest emoji has 15. */
export const MAX_EMOJI_LENGTH = 64;
/** The accounts whose reactions to one message are kept. */
export const MAX_REACTIONS = 2000;
export const BLOCKS_PER_NOTICE = 200;
