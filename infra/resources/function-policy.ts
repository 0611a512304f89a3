import { Aws, Fn, Token } from 'aws-cdk-lib/core';
import { SPOT_ROLE, SPOT_SERVICE, recordParameterName } from '../../core/contract/names';
import {
  DISCOVERY_PREFIX,
  EMPTIED_FROM_TAG,
  OWNERSHIP_PREFIX,
  clusterTagKey,
  discoveryTagKey,
  ownershipTagKey,
} from '../../core/contract/ownership';
import { type Statement, allow, arn, iamArn } from './iam';
import { type Inputs, choose } from './inputs';

/** The ARN of a secret given by name or by ARN. For a name, the filler supplies the fields that an ARN has. */
function secretArn(nameOrArn: string): string {
  if (nameOrArn.startsWith('arn:')) return nameOrArn;
  if (!Token.isUnresolved(nameOrArn)) return arn('secretsmanager', `secret:${nameOrArn}`);
  const field = (index: number): string =>
    Fn.select(index, Fn.split(':', `${nameOrArn}:::${Aws.REGION}:${Aws.ACCOUNT_ID}:secret:${nameOrArn}`));
  return arn('secretsmanager', `secret:${field(6)}`, { region: field(3), account: field(4) });
}

/** Only keys depend on the options: the cleanup after an update runs under the new policy, and must still be able to undo the old. */
export function functionStatements(
  inputs: Inputs,
  tokenSecretArn: string,
  logGroupArn: string,
): (Statement | undefined)[] {
  const cluster = inputs.options.cluster_name;
  const isLiteral = !Token.isUnresolved(cluster);
  const keySecret = secretArn(inputs.options.harness_api_key_secret);
  const isControllers = isLiteral
    ? { StringEquals: { [`aws:ResourceTag/${clusterTagKey(cluster)}`]: 'owned' } }
    : undefined;
  const inRegion = { StringEquals: { 'aws:RequestedRegion': Aws.REGION } };
  const viaSecretsManager = { StringLike: { 'kms:ViaService': 'secretsmanager.*' } };
  const kms = (
    sid: string,
    key: 'harness_api_key_kms_key_arn' | 'token_kms_key_arn',
    actions: string[],
  ): Statement | undefined =>
    choose(inputs.isSet(key), allow(sid, actions, [inputs.text(key)], viaSecretsManager), undefined);

  return [
    allow('Log', ['logs:CreateLogStream', 'logs:PutLogEvents'], [logGroupArn]),
    allow('ReadKey', ['secretsmanager:GetSecretValue'], [keySecret, `${keySecret}-??????`]),
    kms('DecryptKey', 'harness_api_key_kms_key_arn', ['kms:Decrypt']),
    allow(
      'KeepToken',
      ['DescribeSecret', 'GetSecretValue', 'PutSecretValue', 'RestoreSecret', 'UpdateSecretVersionStage'].map(
        (action) => `secretsmanager:${action}`,
      ),
      [tokenSecretArn],
    ),
    kms('EncryptToken', 'token_kms_key_arn', ['kms:Decrypt', 'kms:GenerateDataKey']),
    allow('ReadCluster', ['eks:DescribeCluster'], [arn('eks', `cluster/${cluster}`)]),
    allow('ReadAccessEntry', ['eks:DescribeAccessEntry'], [arn('eks', `access-entry/${cluster}/*`)]),
    allow('ReadOidcProvider', ['iam:GetOpenIDConnectProvider'], [iamArn('oidc-provider/*')]),
    allow(
      'ReadParameters',
      ['ssm:GetParameter'],
      [arn('ssm', 'parameter/aws/service/*', { account: '' }), arn('ssm', `parameter${recordParameterName(cluster)}`)],
    ),
    allow(
      'ReadEc2',
      ['Images', 'Instances', 'SecurityGroups', 'Subnets', 'Tags'].map((what) => `ec2:Describe${what}`),
      ['*'],
      inRegion,
    ),
    allow(
      'Tag',
      ['ec2:CreateTags', 'ec2:DeleteTags'],
      // Any account, as a subnet may be shared with this one.
      [
        arn('ec2', 'subnet/*', { account: '*' }),
        arn('ec2', 'security-group/*', { account: '*' }),
        arn('ec2', 'image/*', { account: '' }),
      ],
      {
        'ForAllValues:StringLike': {
          'aws:TagKeys': isLiteral
            ? [discoveryTagKey(cluster), ownershipTagKey(cluster, '*')]
            : [`${DISCOVERY_PREFIX}*`, `${OWNERSHIP_PREFIX}*`],
        },
        // A DeleteTags with no keys would pass the test above, and remove every tag.
        Null: { 'aws:TagKeys': 'false' },
      },
    ),
    // A role that does not exist has no path.
    allow(
      'FindSpotRole',
      ['iam:GetRole'],
      [iamArn(`role/${SPOT_ROLE}`), iamArn(`role/aws-service-role/${SPOT_SERVICE}/${SPOT_ROLE}`)],
    ),
    allow(
      'CreateSpotRole',
      ['iam:CreateServiceLinkedRole'],
      [iamArn(`role/aws-service-role/${SPOT_SERVICE}/${SPOT_ROLE}`)],
      {
        StringEquals: { 'iam:AWSServiceName': SPOT_SERVICE },
      },
    ),
    // The node role waits for this function, so this policy cannot name it.
    allow('FindProfiles', ['iam:ListInstanceProfilesForRole'], [iamArn('role/*')]),
    allow('FindEmptiedProfiles', ['iam:ListInstanceProfiles'], ['*']),
    allow(
      'FreeNodeRole',
      ['iam:ListInstanceProfileTags', 'iam:RemoveRoleFromInstanceProfile'],
      [iamArn('instance-profile/*')],
    ),
    allow('MarkControllerProfiles', ['iam:TagInstanceProfile'], [iamArn('instance-profile/*')], {
      'ForAllValues:StringEquals': { 'aws:TagKeys': [EMPTIED_FROM_TAG] },
      ...isControllers,
    }),
    allow('DeleteControllerProfiles', ['iam:DeleteInstanceProfile'], [iamArn('instance-profile/*')], isControllers),
    allow('ReadOwnStatus', ['cloudformation:DescribeStackResource'], [Aws.STACK_ID]),
    // A nested stack cannot name its root.
    allow('ReadRootStatus', ['cloudformation:DescribeStacks'], [arn('cloudformation', 'stack/*')]),
  ];
}
