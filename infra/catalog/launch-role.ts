import { CfnManagedPolicy, type CfnRole, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { usesCluster } from '../../core/schema/installer-options';
import { type Statement, acknowledge, allow, arn, policyDocument } from '../resources/iam';
import { CLUSTER_ADMIN_POLICY } from '../resources/installer';
import { launchStatements } from './launch-policy';
import { accessEntries } from './launched-names';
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
