import { Aspects, CfnDeletionPolicy, CfnResource } from 'aws-cdk-lib/core';
import type { Construct, IConstruct } from 'constructs';
import type { HandlerFunction } from './handler-function';
import { type Switch, choose, onlyIf } from './inputs';
import type { Nodes } from './nodes';

/** Adds the teardown guard. It depends on every other resource in `scope`, so CloudFormation deletes it first. */
export function addGuard(
  scope: Construct,
  isOn: Switch,
  handler: HandlerFunction,
  nodes: Nodes,
): CfnResource | undefined {
  const resources = scope.node.findAll().filter((child) => CfnResource.isCfnResource(child));
  return onlyIf(isOn, () => {
    // DependsOn cannot name a resource whose condition may be false, so those are referenced inside an Fn::If instead.
    const After = resources.flatMap(({ cfnOptions: { condition }, ref }) =>
      condition ? [choose(condition, ref, '')] : [],
    );
    const guard = handler.resource('Guard', 'guard', {
      NodeRoleName: choose(nodes.createsRole, nodes.role?.roleName ?? '', ''),
      InstanceProfileArn: nodes.profile.attrArn,
      After,
    });
    const referenced = [handler.function, nodes.profile, nodes.role?.node.defaultChild];
    guard.node.addDependency(...resources.filter((one) => !one.cfnOptions.condition && !referenced.includes(one)));
    return guard;
  });
}

/**
 * Keeps these constructs' resources when the stack is deleted. It uses an aspect, so that a policy that a later grant
 * adds to a role is kept too. A resource that an update replaces is still deleted.
 */
export function retain(constructs: (IConstruct | undefined)[]): void {
  const visit = (child: IConstruct): void => {
    if (CfnResource.isCfnResource(child)) child.cfnOptions.deletionPolicy = CfnDeletionPolicy.RETAIN_EXCEPT_ON_CREATE;
  };
  for (const construct of constructs) if (construct) Aspects.of(construct).add({ visit });
}
