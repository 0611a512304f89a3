import pLimit from 'p-limit';
import pThrottle from 'p-throttle';
import { AwsError } from '../core/aws/call';
import { UserError } from '../core/errors';
import { uncheckedFinding } from '../core/findings';
import type { ClusterConfig } from '../infra/config/cluster';
import { loadConfig } from '../infra/config/load';
import { type Report, reportOn } from './report';
import { type FoundDeployment, accountOf, findDeployment } from './session';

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

/** Checks each cluster of a config file. One that cannot be checked is reported, and does not stop the rest. */
export async function checkFleet(path: string, flags: FleetFlags): Promise<Report[]> {
  const isSelected = ({ stack, spec }: ClusterConfig): boolean =>
    [undefined, stack.id, spec.options.cluster_name].includes(flags.cluster) &&
    [undefined, stack.account].includes(flags.account);
  const clusters = (await loadConfig(path)).clusters.filter(isSelected);
  if (clusters.length === 0) {
    const asked = [flags.cluster, flags.account && `with account ${flags.account}`].filter(Boolean);
    throw new UserError(`${path} has no ${['cluster', ...asked].join(' ')}.`);
  }
  const pace = pThrottle(HARNESS_RATE_LIMIT)(async () => undefined);
  const limit = pLimit(MAX_CONCURRENT_CLUSTERS);
  let done = 0;
  return limit.map(clusters, async (config) => {
    const { id: label, account, region = flags.region } = config.stack;
    const cluster = config.spec.options.cluster_name;
    const report = await locate(cluster, account, region, flags.profile)
      .then((found) => reportOn(found, pace))
      .catch((error: unknown): Report => {
        if (!(error instanceof UserError) || hasInvalidCredentials(error)) {
          limit.clearQueue();
          throw error;
        }
        const findings = [uncheckedFinding('deployment', error.message)];
        return { cluster, account, region, state: 'unknown', findings };
      });
    process.stderr.write(`[${++done}/${clusters.length}] ${label}: ${report.state}\n`);
    return { label, ...report };
  });
}

/**
 * Whether the error would affect every cluster. UnrecognizedClient is excluded: AWS also returns it for valid
 * credentials in a region that the account has not enabled, which affects only that region's clusters.
 */
function hasInvalidCredentials(error: UserError): boolean {
  return error instanceof AwsError && error.kind === 'credentials' && !error.code.startsWith('UnrecognizedClient');
}

/**
 * Tries each profile until one finds the deployment in the expected account. The SSM record gives the account, so there
 * is no need to look up each profile's account.
 */
async function locate(
  cluster: string,
  account: string | undefined,
  region: string | undefined,
  profiles: (string | undefined)[] = [undefined],
): Promise<FoundDeployment> {
  const failures: UserError[] = [];
  for (const profile of profiles) {
    try {
      const found = await findDeployment(cluster, { profile, region });
      if (account === undefined || account === accountOf(found.record)) return found;
      failures.push(new UserError(`The cluster ${cluster} that was found is in account ${accountOf(found.record)}.`));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof AwsError && profile !== undefined) error.message = `Profile ${profile}: ${error.message}`;
      if (hasInvalidCredentials(error)) throw error;
      failures.push(error);
    }
  }
  const { message } = failures.find((failure) => failure instanceof AwsError) ?? failures[0] ?? {};
  throw new UserError(
    `${message}${account ? ` This one belongs in account ${account}: give a --profile for it.` : ''}`,
  );
}
