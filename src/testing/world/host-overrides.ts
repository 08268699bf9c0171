/** What every client of a world is opened with. It is not public: only this project's own tests set it. */
export const hostOverrides: { oneTimeKeys?: number } = {};
