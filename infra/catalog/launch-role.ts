import { CfnManagedPolicy, type CfnRole, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { groupBy } from 'es-toolkit';
import { usesCluster } from '../../core/schema/installer-options';
import type { Options } from '../../core/schema/options';
import { type Statement, acknowledge, allow, arn, policyDocument } from '../resources/iam';
import { CLUSTER_ADMIN_POLICY } from '../resources/installer';
import { statementsByType } from './launch-policy';
import { STACK_NAMES, accessEntries } from './launched-names';
import type { CatalogSettings } from './settings';

export function addLaunchRole(scope: Construct, settings: CatalogSettings): Role {
  const role = new Role(scope, 'LaunchRole', {
    roleName: settings.launch_role_name,
    description: 'Launches Harness Cluster Orchestrator from Service Catalog',
    assumedBy: new ServicePrincipal('servicecatalog.amazonaws.com'),
  });
  const resource = role.node.defaultChild as CfnRole;
  resource.policies = [{ policyName: 'Launch', policyDocument: policyDocument(launchStatements(settings.fixed)) }];
  // This is a managed policy because the inline one can already be close to IAM's size limit.
  if (usesCluster(settings.fixed)) {
    const policy = new CfnManagedPolicy(role, 'GrantClusterAdmin', {
      policyDocument: policyDocument(clusterAdminStatements(settings)),
    });
    resource.managedPolicyArns = [policy.ref];
    acknowledge(policy, 'IAM5', 'Clusters are chosen at launch, so they are limited by a tag.');
  }
  acknowledge(
    resource,
    'IAM5',
    'Names and clusters are chosen at launch, so resources are limited by prefix. The rest take no resource, or are limited by a condition.',
  );
  return role;
}

/**
 * Lets a launch make its function a cluster admin. EKS gives policies only to STANDARD access entries, and the inline
 * policy allows none of those, so the tag decides on which clusters this can happen.
 */
function clusterAdminStatements({ fixed, cluster_tag }: CatalogSettings): Statement[] {
  const [key, value] = cluster_tag.split('=') as [string, string];
  return [
    allow('CreateAdminEntries', ['eks:CreateAccessEntry'], [arn('eks', 'cluster/*')], {
      StringEquals: { [`aws:ResourceTag/${key}`]: value },
    }),
    allow('GrantClusterAdmin', ['eks:AssociateAccessPolicy', 'eks:DisassociateAccessPolicy'], accessEntries(fixed), {
      StringEquals: { 'eks:policyArn': CLUSTER_ADMIN_POLICY },
    }),
  ];
}

function launchStatements(fixed: Partial<Options>): Statement[] {
  return mergeByScope([
    allow(
      'Stacks',
      [
        'cloudformation:CreateStack',
        'cloudformation:UpdateStack',
        'cloudformation:DeleteStack',
        'cloudformation:DescribeStacks',
        'cloudformation:DescribeStackEvents',
        'cloudformation:SetStackPolicy',
        'cloudformation:TagResource',
        'cloudformation:UntagResource',
      ],
      [arn('cloudformation', `stack/${STACK_NAMES}`)],
    ),
    allow('Templates', ['cloudformation:GetTemplateSummary', 'cloudformation:ValidateTemplate'], ['*']),
    allow('ReadTemplate', ['s3:GetObject'], ['*'], {
      StringEquals: { 's3:ExistingObjectTag/servicecatalog:provisioning': 'true' },
    }),
    ...Object.values(statementsByType(fixed)).flat(),
  ]);
}

/**
 * Merges statements that have the same resources and conditions, and drops their Sids. Otherwise a long IAM path or
 * policy list would exceed IAM's size limit for a role's inline policies.
 */
function mergeByScope(statements: Statement[]): Statement[] {
  const byScope = groupBy(statements, ({ Resource, Condition }) => JSON.stringify([Resource, Condition]));
  return Object.values(byScope).map((group) => ({
    ...group[0],
    Sid: undefined,
    Action: [...new Set(group.flatMap(({ Action }) => Action))],
  }));
}
