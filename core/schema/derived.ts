import { discoveryTagKey } from '../contract/ownership';
import type { OptionKey, Options } from './options';

export const NODE_POLICY_NAMES: readonly string[] = [
  'AmazonEC2ContainerRegistryReadOnly',
  'AmazonEKS_CNI_Policy',
  'AmazonEKSClusterPolicy',
  'AmazonEKSWorkerNodePolicy',
  'AmazonSSMManagedInstanceCore',
];

export function extraNodePolicies(arns: readonly string[]): string[] {
  return arns.filter((arn) => !NODE_POLICY_NAMES.some((name) => arn.endsWith(`:iam::aws:policy/${name}`)));
}

export function hasAccessEntry(options: Pick<Options, 'create_access_entry' | 'existing_node_role_arn'>): boolean {
  return options.create_access_entry ?? options.existing_node_role_arn === undefined;
}

/**
 * The expiry alarm's threshold. Renewal starts when a third of the token's lifetime is left, so a token that is down to
 * a quarter means that renewal has been failing.
 */
export function expiryAlarmDays(lifetimeDays: number): number {
  return Math.floor(lifetimeDays / 4);
}

function from<K extends OptionKey>(
  key: K,
  compute: (value: Options[K]) => string,
): { key: K; compute: (options: Options) => string } {
  return { key, compute: (options) => compute(options[key]) };
}

/**
 * Values that CloudFormation's intrinsic functions cannot compute. Each is computed at synth when its option is a
 * literal. Otherwise the template reads the preflight resource's attribute of the same name.
 */
export const DERIVED = {
  DiscoveryTagKey: from('cluster_name', discoveryTagKey),
  AccessEntryType: from('ami_type', (type) => (type?.startsWith('WINDOWS') ? 'EC2_WINDOWS' : 'EC2_LINUX')),
  ExistingNodeRoleName: from('existing_node_role_arn', (arn) => arn?.split('/').at(-1) ?? ''),
  // Each ARN is preceded by a comma, so that the template can append this text to its own comma-separated list.
  ExtraNodePolicies: from('node_role_policies', (arns) =>
    extraNodePolicies(arns)
      .map((arn) => `,${arn}`)
      .join(''),
  ),
  ExpiryAlarmDays: from('token_lifetime_days', (days) => String(expiryAlarmDays(days))),
};
