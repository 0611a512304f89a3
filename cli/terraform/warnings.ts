import { isMap } from '../../core/schema/read-fields';
import { moduleName } from './addresses';
import type { Migration } from './migrations';
import { UNKNOWN_NAME } from './settings';
import { select, textOf } from './state';

/** Warnings for one cluster, about what the state does not show and what the config file cannot express. */
export function warningsFor(migration: Migration, all: readonly Migration[]): string[] {
  const { cluster, options, nodeRole } = migration;
  const checks: [boolean, string][] = [
    [
      cluster.name === undefined,
      `the state has only the first 40 characters of the cluster's name, ${textOf(migration.orchestrator, 'name')}. ` +
        `Replace every ${UNKNOWN_NAME} for it with the name that "aws eks list-clusters" shows.`,
    ],
    [cluster.account === undefined, 'the state does not show the AWS account. Add the key "account".'],
    [
      cluster.region === undefined,
      'the state does not show the region. Add the key "region", and set AWS_REGION for the commands.',
    ],
    [
      select(migration.resources, 'aws_eks_access_entry').length === 0,
      "the module made no EKS access entry; the stack makes one. If the cluster's authentication mode is CONFIG_MAP, " +
        'the first deploy stops and prints the command that changes it. To keep that mode, set "create_access_entry: false", ' +
        'add the new node role to aws-auth right after that deploy, and run the output HelmInstallCommand in place of install_chart.',
    ],
    [
      [nodeRole.values.inline_policy].flat().some((policy) => isMap(policy) && Boolean(policy.name)),
      'the old node role has inline policies. Make them managed policies and list those in node_role_policies.',
    ],
    [
      !migration.isAdoptable,
      `the Helm release is named ${textOf(migration.release, 'name')}, so the stack cannot adopt it. ` +
        'In the Helm command below, put that name after --install, or Helm adds a second release.',
    ],
    [
      all.some((other) => other !== migration && other.options.adopt_orchestrator_id === options.adopt_orchestrator_id),
      'another cluster has the same orchestrator id, and only one can adopt it. For the other, remove ' +
        'adopt_orchestrator_id and set an orchestrator_name of its own.',
    ],
  ];
  return checks.filter(([applies]) => applies).map(([, warning]) => `${moduleName(migration.address)}: ${warning}`);
}
