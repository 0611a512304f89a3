import pLimit from 'p-limit';
import pThrottle from 'p-throttle';
import { AwsError } from '../core/aws/call';
import { UserError } from '../core/errors';
import type { ClusterConfig } from '../infra/config/cluster';
import { loadConfig } from '../infra/config/load';
import { type Report, reportOn } from './report';
import { type Found, accountOf, findDeployment } from './session';

/** Under Harness's 400 a minute for a key, leaving some for deploys that share it. */
const HARNESS_CALLS = { limit: 50, interval: 10_000, strict: true };
const CLUSTERS_AT_ONCE = 8;

export interface FleetFlags {
  readonly profile?: string[];
  readonly region?: string;
  readonly account?: string;
  readonly cluster?: string;
}

/** Checks each cluster of a config file. One that cannot be checked is reported, and does not stop the rest. */
export async function checkFleet(path: string, flags: FleetFlags): Promise<Report[]> {
  const isAsked = ({ stack, spec }: ClusterConfig): boolean =>
    [undefined, stack.id, spec.options.cluster_name].includes(flags.cluster) &&
    [undefined, stack.account].includes(flags.account);
  const clusters = (await loadConfig(path)).clusters.filter(isAsked);
  if (clusters.length === 0) {
    const asked = [flags.cluster, flags.account && `with account ${flags.account}`].filter(Boolean);
    throw new UserError(`${path} has no ${['cluster', ...asked].join(' ')}.`);
  }
  const pace = pThrottle(HARNESS_CALLS)(async () => undefined);
  const limit = pLimit(CLUSTERS_AT_ONCE);
  let done = 0;
  return limit.map(clusters, async (config) => {
    const { id: label, account, region = flags.region } = config.stack;
    const cluster = config.spec.options.cluster_name;
    const report = await locate(cluster, account, region, flags.profile)
      .then((found) => reportOn(found, pace))
      .catch((error: unknown): Report => {
        if (!(error instanceof UserError) || isSignedOut(error)) {
          limit.clearQueue();
          throw error;
        }
        const findings = [{ check: 'deployment', state: 'unchecked' as const, detail: error.message }];
        return { cluster, account, region, state: 'unknown', findings };
      });
    process.stderr.write(`[${++done}/${clusters.length}] ${label}: ${report.state}\n`);
    return { label, ...report };
  });
}

/** A region that the account has not enabled also calls good credentials unrecognised, and concerns only its clusters. */
function isSignedOut(error: UserError): boolean {
  return error instanceof AwsError && error.kind === 'credentials' && !error.code.startsWith('UnrecognizedClient');
}

/** Finds the deployment with the first profile that reaches it. Its record names its account, so no profile needs to. */
async function locate(
  cluster: string,
  account: string | undefined,
  region: string | undefined,
  profiles: (string | undefined)[] = [undefined],
): Promise<Found> {
  const failures: UserError[] = [];
  for (const profile of profiles) {
    try {
      const found = await findDeployment(cluster, { profile, region });
      if (account === undefined || account === accountOf(found.record)) return found;
      failures.push(new UserError(`The cluster ${cluster} that was found is in account ${accountOf(found.record)}.`));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (error instanceof AwsError && profile !== undefined) error.message = `Profile ${profile}: ${error.message}`;
      if (isSignedOut(error)) throw error;
      failures.push(error);
    }
  }
  const { message } = failures.find((failure) => failure instanceof AwsError) ?? failures[0] ?? {};
  throw new UserError(
    `${message}${account ? ` This one belongs in account ${account}: give a --profile for it.` : ''}`,
  );
}
