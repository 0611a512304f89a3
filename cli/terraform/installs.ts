import { CHART_RELEASE } from '../../core/contract/installer';
import { UserError } from '../../core/errors';
import { ORCHESTRATOR_CHART } from '../../core/kubernetes/charts';
import { moduleName } from './addresses';
import { type Cluster, findCluster } from './cluster';
import { type Module, type Resource, SHOW_COMMAND, select, textOf } from './state';

const ORCHESTRATOR = 'harness_cluster_orchestrator.cluster_orchestrator';
const NODE_ROLE = 'aws_iam_role.node_role';
const SERVICE_ACCOUNT = 'harness_platform_service_account.cluster_orch_service_account';

/** One instance of the module, and what else in the state belongs to its orchestrator. */
export interface Install extends Module {
  readonly cluster: Cluster;
  readonly orchestrator: Resource;
  readonly nodeRole: Resource;
  readonly usesPodIdentity: boolean;
  readonly association?: Resource;
  readonly release?: Resource;
  /** The stack adopts only a release with the chart's own name. Any other stays with Helm by hand. */
  readonly isAdoptable: boolean;
  /** The resources that must outlive the module. They are removed from the state before the rest is destroyed. */
  readonly kept: readonly Resource[];
}

/** Terraform state does not record a module's source, so an instance is recognized by the names of its resources. */
export function findInstalls(modules: readonly Module[]): { installs: Install[]; warnings: string[] } {
  const everything = modules.flatMap(({ resources }) => resources);
  const eksClusters = [...select(everything, 'aws_eks_cluster'), ...select(everything, 'data.aws_eks_cluster')];
  const settings = select(everything, 'harness_cluster_orchestrator_config');
  const releases = select(everything, 'helm_release')
    .filter((release) => textOf(release, 'chart')?.includes(ORCHESTRATOR_CHART.name))
    .map((release) => ({ release, words: new Set(JSON.stringify(release.values).match(/[\w-]+/g)) }));

  const installs: Install[] = [];
  const warnings: string[] = [];
  for (const { address, resources } of modules) {
    const [orchestrator, ...others] = select(resources, ORCHESTRATOR);
    const [nodeRole] = select(resources, NODE_ROLE);
    const id = textOf(orchestrator, 'id');
    if (orchestrator === undefined || id === undefined || nodeRole === undefined || others.length > 0) {
      if (orchestrator !== undefined || select(resources, SERVICE_ACCOUNT).length > 0) {
        warnings.push(`${moduleName(address)} is left out: it does not hold one ${ORCHESTRATOR} and its ${NODE_ROLE}.`);
      }
      continue;
    }
    const [association] = select(resources, 'aws_eks_pod_identity_association');
    const trust = textOf(select(resources, 'aws_iam_role.controller_role')[0], 'assume_role_policy');
    const release = releases.find(({ words }) => words.has(id))?.release;
    installs.push({
      address,
      resources,
      orchestrator,
      nodeRole,
      association,
      release,
      isAdoptable: (textOf(release, 'name') ?? CHART_RELEASE) === CHART_RELEASE,
      cluster: findCluster(resources, orchestrator, eksClusters),
      usesPodIdentity: association !== undefined || (trust?.includes('pods.eks.amazonaws.com') ?? false),
      kept: [
        orchestrator,
        ...select(resources, 'aws_ec2_tag'),
        // One revision of the module installs the Pod Identity agent, which the new controller role needs too.
        ...select(resources, 'aws_eks_addon'),
        ...settings.filter((setting) => textOf(setting, 'orchestrator_id') === id),
        ...(release === undefined ? [] : [release]),
      ],
    });
  }
  if (installs.length > 0) return { installs, warnings };
  throw new UserError(
    `The state holds no ${warnings.length > 0 ? 'complete ' : ''}instance of the Harness cluster orchestrator module. ` +
      `Run "${SHOW_COMMAND}" in the folder and workspace where the module is applied.`,
  );
}
