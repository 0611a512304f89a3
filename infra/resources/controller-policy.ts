import { Aws } from 'aws-cdk-lib/core';
import { clusterTagKey } from '../../core/contract/ownership';
import { type Statement, allow, arn, iamArn } from './iam';

const LAUNCH_ACTIONS = ['ec2:RunInstances', 'ec2:CreateFleet'];
const CREATE_ACTIONS = [...LAUNCH_ACTIONS, 'ec2:CreateLaunchTemplate'];
const READ_ACTIONS = [
  'ec2:DescribeAvailabilityZones',
  'ec2:DescribeImages',
  'ec2:DescribeInstanceTypeOfferings',
  'ec2:DescribeInstanceTypes',
  'ec2:DescribeInstances',
  'ec2:DescribeLaunchTemplates',
  'ec2:DescribeSecurityGroups',
  'ec2:DescribeSpotPriceHistory',
  'ec2:DescribeSubnets',
  'ec2:GetSpotPlacementScores',
];

/** These ARNs match any account, because a subnet that is shared through AWS RAM belongs to another account. */
const ec2 = (...types: string[]): string[] => types.map((type) => arn('ec2', `${type}/*`, { account: '*' }));

/**
 * The controller's 27 actions, limited by region and resource type. `byTags` also limits them to resources that carry
 * Karpenter's tags. That limit is optional because Harness does not document which tags its controller sets.
 */
export function controllerStatements(
  clusterName: string,
  nodeRoleArn: string,
  byTags: boolean,
): (Statement | undefined)[] {
  const owned = (source: 'Request' | 'Resource'): object => ({
    [`aws:${source}Tag/${clusterTagKey(clusterName)}`]: 'owned',
  });
  const when = (...equals: object[]): object | undefined =>
    byTags ? { StringEquals: Object.assign({}, ...equals) as object } : undefined;
  const created = ec2('fleet', 'instance', 'volume', 'network-interface', 'launch-template', 'spot-instances-request');
  const profiles = [iamArn('instance-profile/*')];
  const images = ['image/*', 'snapshot/*'].map((resource) => arn('ec2', resource, { account: '' }));

  return [
    allow('LaunchFrom', LAUNCH_ACTIONS, [
      ...images,
      ...ec2('subnet', 'security-group', 'capacity-reservation', 'placement-group'),
    ]),
    byTags ? allow('LaunchFromTemplate', LAUNCH_ACTIONS, ec2('launch-template'), when(owned('Resource'))) : undefined,
    allow('Create', CREATE_ACTIONS, created, when(owned('Request'))),
    allow(
      'Tag',
      ['ec2:CreateTags'],
      created,
      when(owned('Request'), { 'ec2:CreateAction': CREATE_ACTIONS.map((action) => action.slice('ec2:'.length)) }),
    ),
    byTags ? allow('TagOwnNodes', ['ec2:CreateTags'], ec2('instance'), when(owned('Resource'))) : undefined,
    allow(
      'Remove',
      ['ec2:TerminateInstances', 'ec2:DeleteLaunchTemplate'],
      ec2('instance', 'launch-template'),
      when(owned('Resource')),
    ),
    allow('ReadEc2', READ_ACTIONS, ['*'], {
      StringEquals: { 'aws:RequestedRegion': Aws.REGION },
    }),
    passRoleStatement('PassNodeRole', [nodeRoleArn]),
    allow('CreateProfiles', ['iam:CreateInstanceProfile'], profiles, when(owned('Request'))),
    allow(
      'ChangeProfiles',
      [
        'iam:TagInstanceProfile',
        'iam:AddRoleToInstanceProfile',
        'iam:RemoveRoleFromInstanceProfile',
        'iam:DeleteInstanceProfile',
      ],
      profiles,
      when(owned('Resource')),
    ),
    allow('ReadProfiles', ['iam:GetInstanceProfile'], profiles),
    allow('ReadAmiParameters', ['ssm:GetParameter'], [arn('ssm', 'parameter/aws/service/*', { account: '' })]),
    allow('ReadCluster', ['eks:DescribeCluster'], [arn('eks', `cluster/${clusterName}`)]),
    allow('ReadGlobal', ['pricing:GetProducts', 'iam:ListInstanceProfiles'], ['*']),
  ];
}

export function passRoleStatement(sid: string, roleArns: string[]): Statement {
  return allow(sid, ['iam:PassRole'], roleArns, {
    StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] },
  });
}

/** EC2 encrypts a volume as the principal that launches the node, which is the controller. */
export function volumeKeyStatements(keyArns: string[], name = 'VolumeKeys', condition?: object): Statement[] {
  return [
    allow(
      `Use${name}`,
      ['kms:Decrypt', 'kms:DescribeKey', 'kms:GenerateDataKeyWithoutPlaintext', 'kms:ReEncrypt*'],
      keyArns,
      condition,
    ),
    allow(`Grant${name}`, ['kms:CreateGrant'], keyArns, {
      ...condition,
      Bool: { 'kms:GrantIsForAWSResource': 'true' },
    }),
  ];
}
