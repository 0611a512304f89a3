import { readSecret } from '../../core/aws/secrets';
import { CHART_RELEASE, labelDigest } from '../../core/contract/installer';
import { UserError } from '../../core/errors';
import { REPAIR } from '../../core/findings';
import { ORCHESTRATOR_CHART, helmValues, withUserValues } from '../../core/kubernetes/charts';
import type { Kubernetes } from '../../core/kubernetes/client';
import { type Desired, Release } from '../../core/kubernetes/release';
import type { Revision } from '../../core/kubernetes/release-history';
import { allSettledOrThrow } from '../../core/runtime/deadline';
import type { Session } from '../../core/runtime/session';
import { valueAt } from '../../core/schema/merge';
import {
  type ResourceHandler,
  type ResourceProperties,
  type ResourceRequest,
  changesOnly,
  optionsOf,
} from '../cloudformation/resource';
import { connectIfPresent, connectTo } from '../installer/cluster';
import {
  claimOf,
  deleteCause,
  isRepair,
  ownsOrchestrator,
  stablePhysicalId,
  warnInRollback,
} from '../installer/events';

function releaseFor(cluster: Kubernetes, request: ResourceRequest<'chart'>): Release {
  const { Namespace: namespace, Helm: helm } = request.properties;
  return new Release(cluster, { name: CHART_RELEASE, chart: ORCHESTRATOR_CHART, namespace, helm }, claimOf(request));
}

async function desired(
  session: Session,
  properties: ResourceProperties<'chart'>,
  applied?: Revision,
): Promise<Desired> {
  const { TokenSecretArn, Source: source, Inputs: inputs, Identity: identity } = properties;
  // If the secret was deleted, the release's own copy of the token still works.
  const token = (await readSecret(session, TokenSecretArn)) ?? valueAt(applied?.values, ORCHESTRATOR_CHART.tokenValue);
  if (typeof token !== 'string') throw new UserError(`The secret ${TokenSecretArn} holds no token. ${REPAIR}`);
  const values = withUserValues(helmValues(inputs, token), source);
  return { repository: source.Repository, version: source.Version, values, identity: labelDigest(identity) };
}

/** The orchestrator's Helm release. */
export const handler: ResourceHandler<'chart'> = {
  async createOrUpdate(session, request) {
    const result = { physicalId: stablePhysicalId(request) };
    if (changesOnly(request, 'Helm', 'Orchestrator', 'own_adopted')) return result;

    const { cluster_name: clusterName, adopt_release: mayAdopt } = optionsOf('chart', request.properties);
    const release = releaseFor(await connectTo(session, clusterName), request);
    await release
      .reconcile((applied) => desired(session, request.properties, applied), { mayAdopt, force: isRepair(request) })
      .then(() => release.waitUntilReady())
      .catch((error: unknown) => warnInRollback(session, request, error));
    return result;
  },

  async delete(session, request) {
    const [{ kind }, cluster] = await allSettledOrThrow([
      deleteCause(session, request),
      connectIfPresent(session, request),
    ]);
    if (!cluster) return;
    const release = releaseFor(cluster, request);
    if (kind !== 'update') return release.remove({ handBack: kind === 'rollback' || !ownsOrchestrator(request) });
    await release.disown();
    session.log.warn(
      `The release ${CHART_RELEASE} keeps running, but this stack no longer upgrades it or gives it new tokens.`,
    );
  },

  leftovers: ({ properties }) => `the Helm release ${CHART_RELEASE} in the namespace ${properties.Namespace}`,
};
