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

/** Renewal starts at a third of the token's life, so a quarter means that it has been failing. */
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
 * Values that a template cannot compute. The construct computes each at synth when its option is a literal,
 * and otherwise reads the attribute of the same name from the cluster facts.
 */
export const DERIVED = {
  DiscoveryTagKey: from('cluster_name', discoveryTagKey),
  AccessEntryType: from('ami_type', (type) => (type?.startsWith('WINDOWS') ? 'EC2_WINDOWS' : 'EC2_LINUX')),
  ExistingNodeRoleName: from('existing_node_role_arn', (arn) => arn?.split('/').at(-1) ?? ''),
  // Each ARN follows a comma, so that a template can append the text to its own list.
  ExtraNodePolicies: from('node_role_policies', (arns) =>
    extraNodePolicies(arns)
      .map((arn) => `,${arn}`)
      .join(''),
  ),
  ExpiryAlarmDays: from('token_lifetime_days', (days) => String(expiryAlarmDays(days))),
};
