import pLimit from 'p-limit';
import pThrottle from 'p-throttle';
import { UserError } from '../core/errors';
import type { ClusterConfig } from '../infra/config/cluster';
import { loadConfig } from '../infra/config/load';
import type { Report } from './report';

/**
 * Harness allows 400 calls a minute for each API key. This stays below that, to leave room for deploys that use the
 * same key.
 */
const HARNESS_RATE_LIMIT = { limit: 50, interval: 10_000, strict: true };
const MAX_CONCURRENT_CLUSTERS = 8;

export interface FleetFlags {
  readonly profile?: string[];
  readonly region?: string;
  readonly account?: string;
  readonly cluster?: string;
}

/** Returns the function that every Harness call of one command waits for. */
export function harnessPace(): () => Promise<void> {
  return pThrottle(HARNESS_RATE_LIMIT)(async () => undefined);
}

/** Checks the clusters of a config file that the flags select, a few at a time, and shows progress on standard error. */
export async function eachCluster(
  path: string,
  flags: FleetFlags,
  summary: Partial<Record<Report['state'], string>>,
  check: (config: ClusterConfig) => Promise<Report>,
): Promise<Report[]> {
  const isSelected = ({ stack, spec }: ClusterConfig): boolean =>
    [undefined, stack.id, spec.options.cluster_name].includes(flags.cluster) &&
    [undefined, stack.account].includes(flags.account);
  const clusters = (await loadConfig(path)).clusters.filter(isSelected);
  if (clusters.length === 0) {
    const asked = [flags.cluster, flags.account && `with account ${flags.account}`].filter(Boolean);
    throw new UserError(`${path} has no ${['cluster', ...asked].join(' ')}.`);
  }
  const limit = pLimit(MAX_CONCURRENT_CLUSTERS);
  let done = 0;
  return limit.map(clusters, async (config) => {
    const report = await check(config).catch((error: unknown) => {
      limit.clearQueue();
      throw error;
    });
    process.stderr.write(
      `[${++done}/${clusters.length}] ${config.stack.id}: ${summary[report.state] ?? report.state}\n`,
    );
    return { label: config.stack.id, ...report };
  });
}
