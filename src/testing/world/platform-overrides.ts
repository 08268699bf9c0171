import type { Platform } from '../../client/platform.js';

/** What every client of a world is opened with. It is not public: only this project's own tests set it. */
export const platformOverrides: { -readonly [Part in keyof Platform]?: Platform[Part] } = {};
