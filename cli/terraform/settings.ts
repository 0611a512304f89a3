import { shortName } from '../../core/contract/names';
import { UserError, quote } from '../../core/errors';
import { OPTIONS, type OptionKey, type Options, readOptions } from '../../core/schema/options';
import { formatProblem } from '../../core/schema/problems';
import type { Install } from './installs';
import { select, textOf } from './state';

/**
 * A placeholder for a cluster name that the state lacks. It is not a valid name, so nothing deploys until the user
 * replaces it.
 */
export const UNKNOWN_NAME = 'FULL.CLUSTER.NAME';

const BUILT_IN_POLICY =
  /:iam::aws:policy\/Amazon(EC2ContainerRegistryReadOnly|EKS_CNI_Policy|EKSClusterPolicy|EKSWorkerNodePolicy|SSMManagedInstanceCore)$/;

const EXACT_VERSION = new RegExp(`^(${OPTIONS.chart_version.pattern})$`);

export interface Settings {
  /** The keys to write to the config file, which are those that differ from their defaults. */
  readonly written: Readonly<Record<string, unknown>>;
  readonly options: Options;
}

/** The config under which a stack takes over from one instance of the module. */
export function settingsOf(install: Install, apiKeySecret: string): Settings {
  const { cluster, orchestrator, resources, association, usesPodIdentity } = install;
  const [harness] = select(resources, 'data.harness_platform_current_account');
  const tagged = (block: string): unknown[] =>
    select(resources, `aws_ec2_tag.${block}`).map((tag) => tag.values.resource_id);
  const orchestratorName = textOf(orchestrator, 'name');

  const given: Partial<Record<OptionKey, unknown>> = {
    cluster_name: cluster.name ?? orchestratorName,
    ccm_k8s_connector_id: textOf(orchestrator, 'k8s_connector_id'),
    harness_api_key_secret: apiKeySecret,
    harness_account_id: textOf(harness, 'account_id') ?? textOf(harness, 'id'),
    harness_endpoint: textOf(harness, 'endpoint'),
    adopt_orchestrator_id: textOf(orchestrator, 'id'),
    orchestrator_name:
      cluster.name === undefined || orchestratorName === shortName(cluster.name) ? undefined : orchestratorName,
    cluster_endpoint: textOf(orchestrator, 'cluster_endpoint'),
    cluster_oidc_arn: usesPodIdentity ? undefined : cluster.oidcArn,
    cluster_subnet_ids: tagged('cluster_subnet_tag'),
    cluster_security_group_ids: tagged('cluster_security_group_tag'),
    // List the AMI IDs. Setting `ami_type` instead would look up a newer AMI.
    cluster_amis: tagged('cluster_ami_tag'),
    node_role_policies: extraPolicies(install),
    use_eks_pod_identity: usesPodIdentity,
    create_pod_identity_associations: !usesPodIdentity,
    cluster_orchestrator_namespace: textOf(association, 'namespace') ?? textOf(install.release, 'namespace'),
    cluster_orchestrator_service_account: textOf(association, 'service_account'),
    adopt_release: install.isAdoptable,
    // The adoption then changes the token and the role, but not the chart. A range of versions says nothing exact.
    chart_version: install.isAdoptable ? textOf(install.release, 'version')?.match(EXACT_VERSION)?.[0] : undefined,
  };
  const { values, problems } = readOptions(given);
  if (problems.length > 0) {
    const where = install.address === '' ? '' : `${quote(install.address)}: `;
    throw new UserError(problems.map((problem) => where + formatProblem(problem)));
  }

  const options = { ...values, cluster_name: cluster.name === undefined ? UNKNOWN_NAME : values.cluster_name };
  const changed = (Object.keys(given) as OptionKey[]).filter(
    (key) => JSON.stringify(options[key]) !== JSON.stringify(OPTIONS[key].default),
  );
  return { options, written: Object.fromEntries(changed.map((key) => [key, options[key]])) };
}

/** Early revisions of the module list the policies on the role. Later ones use a separate attachment for each. */
function extraPolicies({ resources, nodeRole }: Install): unknown[] {
  const attached = select(resources, 'aws_iam_role_policy_attachment.node_role').map(({ values }) => values.policy_arn);
  return [...attached, nodeRole.values.managed_policy_arns].flat().filter((arn) => !BUILT_IN_POLICY.test(String(arn)));
}
