/** Builds what `terraform show -json` prints for a project that uses the Terraform module. */

/**
 * - `first`: policies are listed on the roles, the cluster is a data source, and there is no access entry.
 * - `older`: policies are attached one by one, and there is still no access entry.
 * - `current`: adds the access entry, the AMI lookup and Pod Identity.
 */
export type Revision = 'first' | 'older' | 'current';

export interface InstallOptions {
  /** The module instance, such as `module.eks["prod"].module.orchestrator`. Blank for the root module. */
  address?: string;
  revision?: Revision;
  clusterName?: string;
  account?: string;
  region?: string;
  endpoint?: string;
  oidcArn?: string;
  subnetIds?: string[];
  securityGroupIds?: string[];
  amis?: string[];
  nodeRolePolicies?: string[];
  connector?: string;
  orchestratorId?: string;
  harnessAccountId?: string;
  harnessEndpoint?: string;
  token?: string;
  podIdentity?: boolean;
  associationId?: string;
  namespace?: string;
  serviceAccount?: string;
  /** Also manage the chart and the savings settings in the root module, under this block name. */
  release?: string;
}

export interface StateResource {
  address: string;
  mode: 'managed' | 'data';
  type: string;
  name: string;
  index?: string | number;
  values: Record<string, any>;
  [other: string]: unknown;
}

export interface StateModule {
  address?: string;
  resources?: StateResource[];
  child_modules?: StateModule[];
}

export const OLD_TOKEN = 'sat.ACCT.oldtokenid.0ldT0kenS3cret';

const NODE_POLICIES = [
  'AmazonEC2ContainerRegistryReadOnly',
  'AmazonEKS_CNI_Policy',
  'AmazonEKSClusterPolicy',
  'AmazonEKSWorkerNodePolicy',
  'AmazonSSMManagedInstanceCore',
];

/** Returns the state as JSON text, for one or more installs of the module. */
export function terraformState(...installs: InstallOptions[]): string {
  return JSON.stringify(stateDocument(...installs));
}

/** Returns the state as an object, so that a test can change it before the import. */
export function stateDocument(...installs: InstallOptions[]) {
  const root: StateModule = {};
  const outputs: Record<string, unknown> = {};
  for (const [index, given] of (installs.length > 0 ? installs : [{}]).entries()) {
    const install = withDefaults(given, index);
    addResources(moduleAt(root, install.address), moduleResources(install));
    if (install.release !== undefined) addResources(root, releaseResources(install, install.release));
    outputs[`harness_ccm_token_${index}`] = { sensitive: true, value: install.token, type: 'string' };
  }
  return { format_version: '1.0', terraform_version: '1.11.4', values: { outputs, root_module: root } };
}

/** Returns an install's options with defaults filled in, and the names that the module derives from them. */
export function withDefaults(given: InstallOptions, index = 0) {
  const { clusterName = 'dev', account = '123456789012', region = 'us-west-2' } = given;
  const partition = region.startsWith('cn-') ? 'aws-cn' : region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
  const domain = partition === 'aws-cn' ? 'amazonaws.com.cn' : 'amazonaws.com';
  const clusterId = `EXAMPLE${index}`;
  const short = clusterName.slice(0, 40);
  return {
    address: index === 0 ? 'module.orchestrator' : `module.orchestrator_${index}`,
    revision: 'current' as Revision,
    endpoint: `https://${clusterId}.gr7.${region}.eks.${domain}`,
    oidcArn: `arn:${partition}:iam::${account}:oidc-provider/oidc.eks.${region}.${domain}/id/${clusterId}`,
    subnetIds: ['subnet-12345678', 'subnet-23456789'],
    securityGroupIds: ['sg-12345678'],
    amis: ['ami-12345678'],
    nodeRolePolicies: [] as string[],
    connector: 'dev_ccm',
    orchestratorId: `orch-${index + 1}`,
    harnessAccountId: 'ACCT',
    harnessEndpoint: 'https://app.harness.io/gateway',
    token: OLD_TOKEN,
    podIdentity: false,
    associationId: 'a-0123456789abcdefg',
    namespace: 'kube-system',
    serviceAccount: 'ccm-cluster-orchestrator-operator',
    ...given,
    clusterName,
    account,
    region,
    partition,
    short,
    identifier: short.replaceAll('-', '_'),
    nodeRole: `harness-ccm-${short}-node`,
    controllerRole: `harness-ccm-${short}-controller`,
    instanceProfile: `harness-ccm-${short}-inst-prof`,
  };
}

type Install = ReturnType<typeof withDefaults>;

export function resource(block: string, values: Record<string, any>, index?: string | number): StateResource {
  const [type, name] = block.replace(/^data\./, '').split('.');
  const provider = type.split('_')[0];
  return {
    address: block + (index === undefined ? '' : `[${JSON.stringify(index)}]`),
    mode: block.startsWith('data.') ? 'data' : 'managed',
    type,
    name,
    index,
    provider_name: `registry.terraform.io/${provider === 'harness' ? 'harness' : 'hashicorp'}/${provider}`,
    schema_version: 0,
    values,
    sensitive_values: 'value' in values && type !== 'aws_ec2_tag' ? { value: true } : {},
  };
}

function moduleAt(root: StateModule, address: string): StateModule {
  let module = root;
  for (const call of address.match(/module\.[\w-]+(\[(\d+|"([^"\\]|\\.)*")\])?/g) ?? []) {
    const path = module.address === undefined ? call : `${module.address}.${call}`;
    const children = (module.child_modules ??= []);
    module = children.find((child) => child.address === path) ?? { address: path };
    if (!children.includes(module)) children.push(module);
  }
  return module;
}

function addResources(module: StateModule, resources: StateResource[]): void {
  const prefix = module.address === undefined ? '' : `${module.address}.`;
  (module.resources ??= []).push(...resources.map((each) => ({ ...each, address: prefix + each.address })));
}

function moduleResources(install: Install): StateResource[] {
  return [...tagResources(install), ...eksResources(install), ...iamResources(install), ...harnessResources(install)];
}

function tagResources({ short, subnetIds, securityGroupIds, amis }: Install): StateResource[] {
  const key = `harness.io/${short}`;
  const tags = (name: string, ids: string[]) =>
    ids.map((id) => resource(`aws_ec2_tag.${name}`, { id: `${id},${key}`, key, resource_id: id, value: 'owned' }, id));
  return [
    ...tags('cluster_ami_tag', amis),
    ...tags('cluster_security_group_tag', securityGroupIds),
    ...tags('cluster_subnet_tag', subnetIds),
  ];
}

function eksResources(install: Install): StateResource[] {
  const { clusterName, partition, region, account, associationId } = install;
  const eks = `arn:${partition}:eks:${region}:${account}`;
  const roleArn = (name: string) => `arn:${partition}:iam::${account}:role/${name}`;
  if (install.revision === 'older') return [];
  if (install.revision === 'first') {
    const cluster = { id: clusterName, name: clusterName, endpoint: install.endpoint };
    return [resource('data.aws_eks_cluster.cluster', { ...cluster, arn: `${eks}:cluster/${clusterName}` })];
  }
  const parameter = '/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/arm64/standard/recommended/image_id';
  const association = {
    id: associationId,
    association_id: associationId,
    association_arn: `${eks}:podidentityassociation/${install.short}/${associationId}`,
    cluster_name: install.short,
    namespace: install.namespace,
    service_account: install.serviceAccount,
    role_arn: roleArn(install.controllerRole),
  };
  return [
    resource('data.aws_region.current', { id: region, name: region, region }),
    ...install.amis.slice(-1).map((value) => resource('data.aws_ssm_parameter.ami', { name: parameter, value }, 0)),
    resource('aws_eks_access_entry.node_role', {
      id: `${clusterName}:${roleArn(install.nodeRole)}`,
      access_entry_arn: `${eks}:access-entry/${clusterName}/role/${account}/${install.nodeRole}/0a1b2c3d`,
      cluster_name: clusterName,
      principal_arn: roleArn(install.nodeRole),
      type: 'EC2_LINUX',
    }),
    ...(install.podIdentity ? [resource('aws_eks_pod_identity_association.controller_role', association, 0)] : []),
  ];
}

function iamResources(install: Install): StateResource[] {
  const { clusterName, nodeRole, controllerRole, instanceProfile } = install;
  const isFirst = install.revision === 'first';
  const named = (kind: string, name: string) => ({
    id: name,
    name,
    path: '/',
    arn: `arn:${install.partition}:iam::${install.account}:${kind}/${name}`,
  });
  const trust = (Action: string | string[], Principal: object) =>
    JSON.stringify({ Statement: [{ Action, Effect: 'Allow', Principal }], Version: '2012-10-17' });
  const attachment = (block: string, role: string, arn: string, key?: string) =>
    resource(`aws_iam_role_policy_attachment.${block}`, { id: `${role}/${arn}`, role, policy_arn: arn }, key);
  const policy = named(
    'policy',
    isFirst ? 'ClusterOrchestratorControllerPolicy' : `${install.short}-ClusterOrchController`,
  );
  const nodePolicies = [...NODE_POLICIES.map((name) => `arn:aws:iam::aws:policy/${name}`), ...install.nodeRolePolicies];
  const attachments = [
    attachment('controller_role', controllerRole, policy.arn),
    ...nodePolicies.map((arn) => attachment('node_role', nodeRole, arn, arn)),
  ];
  return [
    resource('aws_iam_instance_profile.instance_profile', {
      ...named('instance-profile', instanceProfile),
      role: nodeRole,
    }),
    resource('aws_iam_policy.controller_role_policy', policy),
    resource('aws_iam_role.controller_role', {
      ...named('role', controllerRole),
      description: `Role to manage ${clusterName} EKS cluster controller used by Harness CCM`,
      assume_role_policy: install.podIdentity
        ? trust(['sts:TagSession', 'sts:AssumeRole'], { Service: 'pods.eks.amazonaws.com' })
        : trust(['sts:AssumeRoleWithWebIdentity', 'sts:AssumeRole'], { Federated: install.oidcArn }),
      inline_policy: [],
      managed_policy_arns: isFirst ? [policy.arn] : [],
    }),
    resource('aws_iam_role.node_role', {
      ...named('role', nodeRole),
      description: `Role to manage ${clusterName} EKS cluster used by Harness CCM`,
      assume_role_policy: trust('sts:AssumeRole', { Service: 'ec2.amazonaws.com' }),
      inline_policy: [],
      managed_policy_arns: isFirst ? nodePolicies : [],
    }),
    ...(isFirst ? [] : attachments),
  ];
}

function harnessResources(install: Install): StateResource[] {
  const { short, identifier, harnessAccountId: account_id } = install;
  const key = { account_id, apikey_type: 'SERVICE_ACCOUNT', parent_id: identifier };
  return [
    resource('data.harness_platform_current_account.current', {
      id: account_id,
      account_id,
      endpoint: install.harnessEndpoint,
    }),
    resource('harness_cluster_orchestrator.cluster_orchestrator', {
      id: install.orchestratorId,
      name: short,
      cluster_endpoint: install.endpoint,
      k8s_connector_id: install.connector,
    }),
    resource('harness_platform_apikey.api_key', { ...key, id: identifier, identifier, name: short }),
    resource('harness_platform_role_assignments.cluster_orch_role', {
      id: 'role_assignment_0a1b2c3d',
      principal: [{ identifier, type: 'SERVICE_ACCOUNT' }],
      resource_group_identifier: '_all_account_level_resources',
      role_identifier: '_account_admin',
    }),
    resource('harness_platform_service_account.cluster_orch_service_account', {
      id: identifier,
      identifier,
      name: short,
      email: `${install.controllerRole}@service.harness.io`,
      account_id,
    }),
    resource('harness_platform_token.api_token', {
      ...key,
      id: 'token',
      identifier: 'token',
      name: identifier,
      apikey_id: identifier,
      value: install.token,
    }),
  ];
}

function releaseResources({ orchestratorId, namespace, token }: Install, name: string): StateResource[] {
  const chart = 'harness-ccm-cluster-orchestrator';
  return [
    resource(`harness_cluster_orchestrator_config.${name}`, { id: orchestratorId, orchestrator_id: orchestratorId }),
    resource(`helm_release.${name}`, {
      id: chart,
      name: chart,
      chart,
      namespace,
      values: [`"clusterOrchestrator":\n  "id": "${orchestratorId}"\n`],
      set_sensitive: [{ name: 'harness.ccm.secret.token', type: 'string', value: token }],
    }),
  ];
}
