import { type Cluster, describeCluster } from '../../aws/eks';
import { amiInputs } from '../../contract/input-digests';
import type { Pin } from '../../contract/preflight-state';
import { UserError, quote } from '../../errors';
import { sameEndpoint } from '../../harness/api/orchestrators';
import type { Session } from '../../runtime/session';
import { amiParameter } from '../../schema/ami';
import { DERIVED, hasAccessEntry } from '../../schema/derived';
import { usesCluster } from '../../schema/installer-options';
import type { Options } from '../../schema/options';
import type { Checklist } from './checklist';

export async function findCluster(session: Session, list: Checklist, options: Options): Promise<Cluster | undefined> {
  const find = async (): Promise<Cluster> => {
    const cluster = await describeCluster(session, options.cluster_name);
    if (cluster) return cluster;
    throw new UserError(
      `cluster_name: ${quote(options.cluster_name)} is no EKS cluster in this account and region. Correct it, or deploy where the cluster is.`,
    );
  };
  const discovers =
    !options.cluster_endpoint ||
    (!options.use_eks_pod_identity && !options.cluster_oidc_arn) ||
    (options.ami_type !== undefined && !options.kubernetes_version) ||
    options.tag_cluster_network ||
    usesCluster(options);
  return discovers ? list.need(find) : list.verify('the cluster', find);
}

export function endpointOf(session: Session, options: Options, cluster: Cluster | undefined): string | undefined {
  const given = options.cluster_endpoint?.replace(/\/$/, '');
  if (given && cluster?.endpoint && !sameEndpoint(given, cluster.endpoint)) {
    session.log.warn(
      `cluster_endpoint is ${given}, but EKS says ${cluster.endpoint}. Leave it out unless that is meant.`,
    );
  }
  if (!given && cluster && !cluster.endpoint)
    throw new UserError('The cluster has no endpoint yet. Deploy again once it is active.');
  return given ?? cluster?.endpoint;
}

export function checkAccessEntry(options: Options, old: Options | undefined, cluster: Cluster | undefined): void {
  if (!hasAccessEntry(options)) return;
  // With an install switch on, `checkClusterAccess` reports this, and aws-auth is no way round it.
  if (cluster?.accessConfig?.authenticationMode === 'CONFIG_MAP' && !usesCluster(options)) {
    throw new UserError(
      'The cluster is in authentication mode CONFIG_MAP, which takes no access entries. Move it to API_AND_CONFIG_MAP ' +
        '(a one-way change), or set create_access_entry to false and add the node role to aws-auth.',
    );
  }
  const type = DERIVED.AccessEntryType.compute;
  if (
    old &&
    hasAccessEntry(old) &&
    type(old) !== type(options) &&
    old.existing_node_role_arn === options.existing_node_role_arn
  ) {
    throw new UserError(
      `ami_type: ${quote(options.ami_type)} needs an access entry of type ${type(options)}, and a role can have only one. ` +
        'Deploy it with create_access_entry set to false, then turn that on again.',
    );
  }
}

/** The provider's ARN, or blank with Pod Identity. */
export async function oidcProviderOf(
  session: Session,
  list: Checklist,
  options: Options,
  cluster: Cluster | undefined,
): Promise<string> {
  if (options.use_eks_pod_identity) return '';
  const issuer = cluster?.identity?.oidc?.issuer?.replace('https://', '');
  const [, partition, , , account] = cluster?.arn?.split(':') ?? [];
  const expected = issuer && `arn:${partition}:iam::${account}:oidc-provider/${issuer}`;
  const arn = options.cluster_oidc_arn ?? expected;
  if (!arn) {
    if (cluster) throw new UserError('The cluster has no OIDC issuer. Set use_eks_pod_identity to true.');
    return '';
  }
  if (expected && arn !== expected) {
    throw new UserError(
      `cluster_oidc_arn: ${quote(arn)} is not this cluster's provider. Use ${expected}, or leave it out.`,
    );
  }
  await list.verify('the OIDC provider', async () => {
    const audiences = await (await import('../../aws/iam')).oidcAudiences(session, arn);
    if (!audiences) {
      if (options.prepare_cluster) return;
      throw new UserError(
        `The cluster has no IAM OIDC provider (${arn}). Set prepare_cluster to true, or create it, for example with "eksctl utils associate-iam-oidc-provider ` +
          `--cluster ${options.cluster_name} --approve", or set use_eks_pod_identity to true.`,
      );
    }
    if (!audiences.includes('sts.amazonaws.com'))
      throw new UserError(`The OIDC provider ${arn} lacks the audience sts.amazonaws.com. Add it.`);
  });
  return arn;
}

/** Moving the AMI tag replaces every node, so only the options that choose an AMI move it. A cluster upgrade does not. */
export async function pinAmi(
  session: Session,
  options: Options,
  cluster: Cluster | undefined,
  pins: readonly Pin[],
): Promise<Pin[]> {
  const inputs = amiInputs(options);
  const earlier = pins.filter((pin) => pin.inputs !== inputs).slice(0, 1);
  const pinned = pins.find((pin) => pin.inputs === inputs);
  if (pinned) return [pinned, ...earlier];

  const version = options.kubernetes_version ?? cluster?.version;
  const parameter = version && amiParameter(options.ami_type, version);
  if (!parameter) return [{ inputs, ami: '', version: '' }, ...earlier];
  const ami = await (await import('../../aws/ssm')).readParameter(session, parameter);
  if (!ami)
    throw new UserError(
      `ami_type: AWS publishes no ${options.ami_type} AMI for Kubernetes ${version} here. Choose another type, or use cluster_amis.`,
    );
  return [{ inputs, ami, version }, ...earlier];
}
