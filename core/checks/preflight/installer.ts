import { isEqual } from 'es-toolkit';
import type { Cluster } from '../../aws/eks';
import { UserError, refuseIfAny } from '../../errors';
import { INSTALL_SWITCHES, usesCluster } from '../../schema/installer-options';
import type { OptionKey, Options } from '../../schema/options';

const FUNCTION_NETWORK = ['function_subnet_ids', 'function_security_group_ids', 'https_proxy', 'no_proxy'] as const;

/** Refuses an update of the install switches that its own rollback could not undo, or that would stop the controller. */
export function refuseUnsafeInstall(options: Options, old: Options | undefined, isFromFirstRelease: boolean): void {
  if (isFromFirstRelease && usesCluster(options)) {
    throw new UserError(
      `${INSTALL_SWITCHES.filter((key) => options[key]).join(', ')}: this update also upgrades the stack from 1.0.0, and a ` +
        'rollback would restore a function that cannot remove what was installed. Deploy once without it, and then set it.',
    );
  }
  const changed = (keys: readonly OptionKey[]): OptionKey[] =>
    keys.filter((key) => old && !isEqual(old[key], options[key]));
  const [switches, network] = [changed(INSTALL_SWITCHES), changed(FUNCTION_NETWORK)];
  // CloudFormation moves the function first and removes resources last, both in an update and in its rollback.
  if (switches.length > 0 && network.length > 0) {
    throw new UserError(
      `${switches.join(', ')}: this update also changes ${network.join(', ')}, so its cleanup might not reach the cluster. ` +
        'Make the two changes in separate deploys, and keep the network settings for as long as a switch is on.',
    );
  }
  const namespace = old?.cluster_orchestrator_namespace;
  if (old?.install_chart && namespace !== options.cluster_orchestrator_namespace) {
    throw new UserError(
      `cluster_orchestrator_namespace: the chart is installed in ${namespace}, and a Helm release cannot move. ` +
        'Put the namespace back. To move, drain the nodes, delete this deployment and make a new one.',
    );
  }
}

/** Refuses what EKS's description of the cluster already shows: that the function could not get in. */
export function checkClusterAccess(options: Options, cluster: Cluster | undefined): void {
  if (!cluster || !usesCluster(options)) return;
  const switches = INSTALL_SWITCHES.filter((key) => options[key]).join(', ');
  const problems: string[] = [];
  if (cluster.accessConfig?.authenticationMode === 'CONFIG_MAP') {
    problems.push(
      `${switches}: the function needs an access entry, which the cluster's authentication mode CONFIG_MAP does not allow. ` +
        `This command changes the mode, and cannot be undone: "aws eks update-cluster-config --name ${cluster.name} ` +
        `--region ${cluster.arn?.split(':')[3]} --access-config authenticationMode=API_AND_CONFIG_MAP".`,
    );
  }
  const { endpointPublicAccess = true, publicAccessCidrs = ['0.0.0.0/0'] } = cluster.resourcesVpcConfig ?? {};
  const isOpen = endpointPublicAccess && publicAccessCidrs.includes('0.0.0.0/0');
  if (!isOpen && options.function_subnet_ids.length === 0 && !options.https_proxy) {
    problems.push(
      `${switches}: the cluster's endpoint ${endpointPublicAccess ? 'admits only some addresses' : 'is private'}, so a function ` +
        "outside the VPC cannot reach it. Set function_subnet_ids and function_security_group_ids, and let the cluster's " +
        'security group admit them on port 443. In an existing stack, deploy that before you turn a switch on.',
    );
  }
  refuseIfAny(problems);
}
