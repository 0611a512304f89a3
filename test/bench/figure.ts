export interface Figure {
  value: number;
  /** The measurement and its baseline, in words. */
  detail: string;
}

export const median = (values: number[]) => values.toSorted((one, other) => one - other)[Math.floor(values.length / 2)];

/**
 * Alternates the measured run and its baseline, so that a slow period on the machine affects both. The first pair only
 * warms the disk cache, and is dropped.
 */
export async function paired<T>(pairs: number, measured: () => Promise<T>, baseline: () => Promise<T>) {
  const runs: [T, T][] = [];
  for (let count = 0; count <= pairs; count++) runs.push([await measured(), await baseline()]);
  return runs.slice(1);
}

/** Returns the median ratio of the pairs, the median of the measured runs, and the median of the baselines. */
export function compare<T>(runs: [T, T][], of: (run: T) => number) {
  return [
    median(runs.map(([one, other]) => of(one) / of(other))),
    ...[0, 1].map((side) => median(runs.map((pair) => of(pair[side])))),
  ];
}

export function succeeded({ ok, reason }: { ok: boolean; reason?: string }) {
  if (!ok) throw new Error(`The benchmark's deployment failed: ${reason}`);
}
