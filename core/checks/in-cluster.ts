import { compareVersions, validate } from 'compare-versions';
import { CHART_RELEASE } from '../contract/installer';
import { quote, refuseIfAny, someOf } from '../errors';
import type { Chart, Values } from '../kubernetes/charts';
import type { Kubernetes } from '../kubernetes/client';
import { type PoolObject, nodeNames, nodesOf } from '../kubernetes/node-pools';
import { pathOf } from '../kubernetes/objects';
import type { Revision } from '../kubernetes/release-history';
import { type Workload, releaseOf } from '../kubernetes/workloads';
import type { Session } from '../runtime/session';
import { isMap } from '../schema/read-fields';

// Read-only checks of what is inside a cluster. They run before anything is installed or changed there.

const OTHER_AUTOSCALER = /(^|[/-])(karpenter(\/controller)?|cluster-autoscaler)([:@]|$)/;

/** Two autoscalers would both launch nodes for the same pods, and remove each other's. */
export async function refuseOtherAutoscalers(cluster: Kubernetes): Promise<void> {
  const others = (await cluster.list<Workload>(pathOf('deployments'))).filter((deployment) => {
    const { metadata, spec } = deployment;
    // The orchestrator's own autoscaler is built on Karpenter.
    if (releaseOf(deployment) === CHART_RELEASE || metadata.name.startsWith('cluster-orch-')) return false;
    const images = spec?.template?.spec?.containers?.map(({ image }) => image) ?? [];
    const names = [metadata.name, metadata.labels?.['app.kubernetes.io/name'], ...images];
    return spec?.replicas !== 0 && names.some((name) => OTHER_AUTOSCALER.test(name ?? ''));
  });
  refuseIfAny(
    others.map(
      ({ metadata: { name, namespace } }) =>
        `Another autoscaler, ${namespace}/${name}, is running. Stop it first, with ` +
        `"kubectl scale deployment ${name} --namespace ${namespace} --replicas 0". Its nodes keep running.`,
    ),
  );
}

/** An adoption must not downgrade the chart, or drop a value that the cluster relies on. */
export function checkReleaseAdoption(chart: Chart, installed: Revision, version: string, values: Values): void {
  const problems: string[] = [];
  if (validate(installed.chartVersion) && compareVersions(installed.chartVersion, version) > 0)
    problems.push(
      `${chart.versionOption}: the installed chart is ${installed.chartVersion}, which is newer than ${version}. ` +
        `Set ${chart.versionOption} to ${installed.chartVersion}.`,
    );
  // Only the paths are shown, because the values may be secret.
  const lacking = missingPaths(installed.values, values, []);
  if (lacking.length > 0)
    problems.push(
      `${chart.valuesOption}: the installed release also sets ${someOf(lacking, 20)}, which adopting it would drop. ` +
        `Copy each from "helm get values" into ${chart.valuesOption}, or set it to null there to drop it.`,
    );
  refuseIfAny(problems);
}

function missingPaths(installed: unknown, wanted: unknown, path: string[]): string[] {
  if (!isMap(installed)) return wanted === undefined ? [path.join('.')] : [];
  if (wanted !== undefined && !isMap(wanted)) return [];
  return Object.entries(installed).flatMap(([key, value]) => missingPaths(value, wanted?.[key], [...path, key]));
}

/** Describes each node class that our controller could not launch from, because it may pass only our node role. */
export async function foreignNodeClasses(
  session: Session,
  classes: PoolObject[],
  nodeRoleName: string,
): Promise<string[]> {
  if (classes.length === 0) return [];
  const profiles = (await (await import('../aws/iam')).profilesOfRole(session, nodeRoleName)).map(({ name }) => name);
  return classes
    .filter(({ spec = {} }) =>
      spec.instanceProfile ? !profiles.includes(String(spec.instanceProfile)) : spec.role !== nodeRoleName,
    )
    .map(
      ({ metadata, spec = {} }) =>
        `the EC2NodeClass ${metadata.name} launches nodes as ${quote(spec.instanceProfile ?? spec.role)}, ` +
        "which this stack's controller may not use. Set existing_node_role_arn to those nodes' role. Or, with " +
        'install_chart off, point the class at the output EksClusterDefaultInstanceProfile first.',
    );
}

/** Deleting a NodePool ends its nodes, and no rollback would bring them back. */
export async function refuseRemovingBusyPools(cluster: Kubernetes, removed: PoolObject[]): Promise<void> {
  const problems: string[] = [];
  for (const name of new Set(removed.map(({ metadata }) => metadata.name))) {
    const nodes = await nodesOf(
      cluster,
      removed.filter(({ metadata }) => metadata.name === name),
    );
    if (nodes.length > 0)
      problems.push(
        `node_pools: the pool ${name} is no longer declared, but it still has nodes: ${nodeNames(nodes)}. ` +
          `Declare it again. To remove it, first deploy it with cpu_limit 0, and then run ` +
          `"kubectl delete nodeclaims --selector karpenter.sh/nodepool=${name}" to drain them.`,
      );
  }
  refuseIfAny(problems);
}
