import { groupBy, omit } from 'es-toolkit';
import { recordParameterName, tokenSecretName } from '../../core/contract/names';
import { RESOURCES } from '../../core/contract/resources';
import { NODE_POLICY_NAMES } from '../../core/schema/derived';
import type { Options } from '../../core/schema/options';
import { type Statement, allow, arn, iamArn, iamNamePattern } from '../resources/iam';

/** Service Catalog starts its stacks' names with this. */
const STACKS = 'SC-*';
/** CloudFormation makes a name from the stack's and the logical id, which keeps other products' resources out. */
const GENERATED = `${STACKS}-Orchestrator*`;

const of = (service: string, actions: string): string[] => actions.split(' ').map((action) => `${service}:${action}`);

/** What CloudFormation needs for each resource type in the template. A test keeps the two in step. */
export function statementsByType(fixed: Partial<Options>): Record<string, Statement[]> {
  const name = fixed.iam_name_prefix ? iamNamePattern(fixed.iam_name_prefix) : GENERATED;
  const names = `${fixed.iam_path ?? '/'}${name}`;
  const [roles, policies, profiles] = ['role', 'policy', 'instance-profile'].map((type) => [iamArn(type + names)]) as [
    string[],
    string[],
    string[],
  ];
  // CloudFormation looks a name up before it creates it and after it deletes it, and what does not exist has no path.
  const orPathless = (type: string): string[] => [...new Set([iamArn(type + names), iamArn(`${type}/${name}`)])];
  const functions = [arn('lambda', `function:${GENERATED}`)];
  const secrets = [arn('secretsmanager', `secret:${tokenSecretName('*')}-??????`)];
  const boundary = fixed.permissions_boundary;
  const attachable = fixed.node_role_policies && [
    ...[...NODE_POLICY_NAMES, 'service-role/AWSLambdaVPCAccessExecutionRole'].map((name) =>
      iamArn(`policy/${name}`, 'aws'),
    ),
    ...fixed.node_role_policies,
    ...policies,
  ];
  const invoke = [allow('Invoke', ['lambda:InvokeFunction'], functions)];
  const inlinePolicies = allow('InlinePolicies', of('iam', 'PutRolePolicy GetRolePolicy DeleteRolePolicy'), roles);
  const eksTags = 'TagResource UntagResource ListTagsForResource';

  return {
    'AWS::IAM::Role': [
      allow(
        'CreateRoles',
        of('iam', 'CreateRole PutRolePermissionsBoundary'),
        roles,
        boundary ? { StringEquals: { 'iam:PermissionsBoundary': boundary } } : undefined,
      ),
      allow(
        'AttachPolicies',
        ['iam:AttachRolePolicy'],
        roles,
        attachable && { ArnLike: { 'iam:PolicyARN': attachable } },
      ),
      allow(
        'Roles',
        of(
          'iam',
          `UpdateRole UpdateRoleDescription UpdateAssumeRolePolicy DeleteRole TagRole UntagRole ListRoleTags DetachRolePolicy ListRolePolicies ListAttachedRolePolicies PassRole${boundary ? '' : ' DeleteRolePermissionsBoundary'}`,
        ),
        roles,
      ),
      allow('FindRoles', ['iam:GetRole'], orPathless('role')),
      inlinePolicies,
    ],
    'AWS::IAM::Policy': [inlinePolicies],
    'AWS::IAM::ManagedPolicy': [
      allow(
        'Policies',
        of(
          'iam',
          'CreatePolicy GetPolicy DeletePolicy CreatePolicyVersion GetPolicyVersion ListPolicyVersions DeletePolicyVersion ListEntitiesForPolicy',
        ),
        policies,
      ),
    ],
    'AWS::IAM::InstanceProfile': [
      allow(
        'Profiles',
        of('iam', 'CreateInstanceProfile DeleteInstanceProfile AddRoleToInstanceProfile RemoveRoleFromInstanceProfile'),
        profiles,
      ),
      allow('FindProfiles', ['iam:GetInstanceProfile'], orPathless('instance-profile')),
    ],
    'AWS::Lambda::Function': [
      allow(
        'Functions',
        of(
          'lambda',
          'CreateFunction GetFunction GetFunctionConfiguration GetFunctionCodeSigningConfig GetFunctionRecursionConfig GetRuntimeManagementConfig UpdateFunctionCode UpdateFunctionConfiguration DeleteFunction TagResource UntagResource ListTags',
        ),
        functions,
      ),
      allow(
        'PlaceInVpc',
        of(
          'ec2',
          'DescribeVpcs DescribeSubnets DescribeSecurityGroups DescribeNetworkInterfaces GetSecurityGroupsForVpc',
        ),
        ['*'],
      ),
    ],
    'AWS::Lambda::Permission': [
      allow('Permissions', of('lambda', 'AddPermission RemovePermission GetPolicy'), functions),
    ],
    'AWS::Logs::LogGroup': [
      allow(
        'Logs',
        of(
          'logs',
          'CreateLogGroup DeleteLogGroup PutRetentionPolicy GetDataProtectionPolicy DescribeIndexPolicies TagResource UntagResource ListTagsForResource',
        ),
        [arn('logs', `log-group:${GENERATED}`)],
      ),
      allow('FindLogs', of('logs', 'DescribeLogGroups DescribeResourcePolicies'), ['*']),
    ],
    'AWS::SecretsManager::Secret': [
      allow(
        'Secrets',
        of(
          'secretsmanager',
          'CreateSecret DescribeSecret GetSecretValue UpdateSecret DeleteSecret TagResource UntagResource',
        ),
        secrets,
      ),
      // Secrets Manager tries a customer key as whoever creates the secret.
      allow('SecretKeys', of('kms', 'GenerateDataKey Encrypt Decrypt'), [arn('kms', 'key/*', { account: '*' })], {
        StringLike: { 'kms:EncryptionContext:SecretARN': secrets },
      }),
    ],
    'AWS::SecretsManager::RotationSchedule': [
      allow('Rotation', of('secretsmanager', 'RotateSecret CancelRotateSecret'), secrets),
      ...invoke,
    ],
    'AWS::SSM::Parameter': [
      allow(
        'Records',
        of(
          'ssm',
          'PutParameter GetParameters DeleteParameter AddTagsToResource RemoveTagsFromResource ListTagsForResource',
        ),
        [arn('ssm', `parameter${recordParameterName('*')}`)],
      ),
    ],
    'AWS::EKS::AccessEntry': [
      allow('CreateAccessEntries', of('eks', 'CreateAccessEntry TagResource'), [arn('eks', 'cluster/*')], {
        StringEqualsIfExists: { 'eks:accessEntryType': ['EC2_LINUX', 'EC2_WINDOWS'] },
      }),
      allow(
        'AccessEntries',
        of('eks', `DescribeAccessEntry UpdateAccessEntry DeleteAccessEntry ListAssociatedAccessPolicies ${eksTags}`),
        [arn('eks', `access-entry/*/role/*/${name}/*`)],
      ),
    ],
    'AWS::EKS::PodIdentityAssociation': [
      allow('CreateAssociations', ['eks:CreatePodIdentityAssociation'], [arn('eks', 'cluster/*')]),
      allow(
        'Associations',
        of(
          'eks',
          `DescribePodIdentityAssociation UpdatePodIdentityAssociation DeletePodIdentityAssociation ${eksTags}`,
        ),
        [arn('eks', 'podidentityassociation/*')],
      ),
    ],
    'AWS::Events::Rule': [
      allow(
        'Rules',
        of(
          'events',
          'PutRule DescribeRule DeleteRule PutTargets RemoveTargets ListTargetsByRule TagResource UntagResource ListTagsForResource',
        ),
        [arn('events', `rule/${GENERATED}`)],
      ),
    ],
    'AWS::CloudWatch::Alarm': [
      allow(
        'Alarms',
        of('cloudwatch', 'PutMetricAlarm DescribeAlarms DeleteAlarms TagResource UntagResource ListTagsForResource'),
        [arn('cloudwatch', `alarm:${GENERATED}`)],
      ),
    ],
    ...Object.fromEntries(Object.values(omit(RESOURCES, ['tagKeeper'])).map(({ type }) => [type, invoke])),
  };
}

export function launchStatements(fixed: Partial<Options>): Statement[] {
  return merged([
    allow(
      'Stacks',
      of(
        'cloudformation',
        'CreateStack UpdateStack DeleteStack DescribeStacks DescribeStackEvents SetStackPolicy TagResource UntagResource',
      ),
      [arn('cloudformation', `stack/${STACKS}`)],
    ),
    allow('Templates', of('cloudformation', 'GetTemplateSummary ValidateTemplate'), ['*']),
    allow('ReadTemplate', ['s3:GetObject'], ['*'], {
      StringEquals: { 's3:ExistingObjectTag/servicecatalog:provisioning': 'true' },
    }),
    ...Object.values(statementsByType(fixed)).flat(),
  ]);
}

/** One unnamed statement for each scope, or long paths and policy lists would pass IAM's limit for a role. */
function merged(statements: Statement[]): Statement[] {
  const byScope = groupBy(statements, ({ Resource, Condition }) => JSON.stringify([Resource, Condition]));
  return Object.values(byScope).map((group) => ({
    ...group[0],
    Sid: undefined,
    Action: [...new Set(group.flatMap(({ Action }) => Action))],
  }));
}
