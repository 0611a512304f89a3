/** The CLI's exit codes. `unknown` is also used when a command could not run. */
export const EXIT = { healthy: 0, drifted: 1, unknown: 2 } as const;
