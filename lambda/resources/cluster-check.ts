import { difference } from 'es-toolkit';
import {
  checkReleaseAdoption,
  foreignNodeClasses,
  refuseOtherAutoscalers,
  refuseRemovingBusyPools,
} from '../../core/checks/in-cluster';
import { Checklist } from '../../core/checks/preflight/checklist';
import { type Deployment, ownerId } from '../../core/contract/deployment';
import {
  CHART_RELEASE,
  DELEGATE_NAMESPACE,
  delegateName,
  installerPhysicalId,
  propertiesDigest,
} from '../../core/contract/installer';
import type { ChartInputs, ChartSource } from '../../core/contract/resources';
import { refuseIfAny } from '../../core/errors';
import {
  type Chart,
  DELEGATE_CHART,
  ORCHESTRATOR_CHART,
  type Values,
  delegateValues,
  helmValues,
  withUserValues,
} from '../../core/kubernetes/charts';
import { Kubernetes } from '../../core/kubernetes/client';
import { helmExecutable } from '../../core/kubernetes/helm-download';
import { listPoolObjects, parsePools, poolNames, refuseTakenNames } from '../../core/kubernetes/node-pools';
import { isOwned, pathOf } from '../../core/kubernetes/objects';
import { refuseForeign } from '../../core/kubernetes/release';
import { type ReleaseName, lastApplied, readHistory } from '../../core/kubernetes/release-history';
import {
  type ResourceHandler,
  type ResourceProperties,
  type ResourceRequest,
  deploymentOf,
  optionsOf,
} from '../cloudformation/resource';
import { clusterDigest, requireCluster } from '../installer/cluster';

type Properties = ResourceProperties<'clusterCheck'>;

/** Only the names of our values matter to an adoption, so blanks stand in for those that do not exist yet. */
const BLANK_INPUTS = new Proxy({}, { get: () => '' }) as ChartInputs;

class ClusterCheck {
  private readonly deployment: Deployment;
  private readonly mayAdopt: boolean;

  constructor(
    private readonly cluster: Kubernetes,
    private readonly request: ResourceRequest<'clusterCheck'>,
  ) {
    this.deployment = deploymentOf(request);
    this.mayAdopt = optionsOf('clusterCheck', request.properties).adopt_release;
  }

  async run(): Promise<void> {
    const { Chart: chart, Delegate: delegate, Helm: helm } = this.request.properties;
    const { session } = this.cluster;
    // This first call also waits for the new access entry to work.
    await this.cluster.get(pathOf('namespaces', { name: 'kube-system' }));
    const list = new Checklist(session);
    if (chart || delegate) await list.need(() => helmExecutable(session, helm));
    if (chart) await this.checkChart(list, chart);
    if (delegate) {
      const name = delegateName(this.deployment);
      const values = delegateValues({ name, accountId: '', harnessEndpoint: '', token: '' });
      await this.checkRelease(list, { name, namespace: DELEGATE_NAMESPACE }, DELEGATE_CHART, delegate, values);
    }
    refuseIfAny(list.problems);
  }

  private async checkChart(list: Checklist, chart: NonNullable<Properties['Chart']>): Promise<void> {
    const { cluster, deployment } = this;
    const release = { name: CHART_RELEASE, namespace: chart.Namespace };
    const state = await this.checkRelease(list, release, ORCHESTRATOR_CHART, chart, helmValues(BLANK_INPUTS, ''));
    if (state !== 'ours') await list.need(() => refuseOtherAutoscalers(cluster));

    const pools = parsePools(chart.NodePools);
    const objects = await listPoolObjects(cluster);
    await list.need(async () => refuseTakenNames(objects, Object.keys(pools), deployment.clusterName));
    if (state === 'absent' || (state === 'foreign' && this.mayAdopt)) {
      // The declared pools are about to be applied with our instance profile.
      const others = objects.filter(
        ({ resource, metadata }) => resource === 'ec2nodeclasses' && !Object.hasOwn(pools, metadata.name),
      );
      await list.need(async () => {
        const problems = await foreignNodeClasses(cluster.session, others, chart.NodeRoleName);
        // An adoption would stop a controller that works. Without a release, no controller serves those classes now.
        if (state === 'foreign') refuseIfAny(problems.map((problem) => `adopt_release: ${problem}`));
        for (const problem of problems) cluster.session.log.warn(`No node will launch from it: ${problem}`);
      });
    }

    const before = this.request.oldProperties?.Chart;
    const removed = before ? difference(poolNames(parsePools(before.NodePools)), poolNames(pools)) : [];
    const ours = objects.filter(({ metadata }) => isOwned(metadata.labels, { owner: ownerId(deployment) }));
    await list.need(() =>
      refuseRemovingBusyPools(
        cluster,
        ours.filter(({ metadata }) => removed.includes(metadata.name)),
      ),
    );
  }

  private async checkRelease(
    list: Checklist,
    release: ReleaseName,
    chart: Chart,
    source: ChartSource,
    values: Values,
  ): Promise<'absent' | 'ours' | 'foreign'> {
    const owner = ownerId(this.deployment);
    const history = await readHistory(this.cluster, release);
    if (history.length === 0) return 'absent';
    if (isOwned(history.at(-1)?.labels, { owner })) return 'ours';
    await list.need(async () => {
      refuseForeign(release, history, owner, this.mayAdopt);
      checkReleaseAdoption(chart, lastApplied(history)!, source.Version, withUserValues(values, source));
    });
    return 'foreign';
  }
}

/**
 * The preflight's counterpart inside the cluster. It changes nothing. Its physical ID holds a digest of the properties
 * that it last accepted, so the rollback of an update that it refused makes no call and cannot fail.
 */
export const handler: ResourceHandler<'clusterCheck'> = {
  async createOrUpdate(session, request) {
    const inputs = propertiesDigest(request.properties);
    const [, accepted, known = ''] = request.physicalId.split('|');
    if (accepted === inputs) return { physicalId: request.physicalId, data: { ClusterDigest: known } };

    const cluster = await requireCluster(session, deploymentOf(request).clusterName);
    await new ClusterCheck(await Kubernetes.connect(session, cluster), request).run();
    const ClusterDigest = clusterDigest(cluster);
    return { physicalId: installerPhysicalId(inputs, ClusterDigest), data: { ClusterDigest } };
  },
};
