import { CfnParameter, Stack, aws_secretsmanager as secretsmanager } from 'aws-cdk-lib';
import { ClusterOrchestrator } from '../../infra';
import { isAllowed } from '../stand-ins/authorizer';
import { IDS, useScenario } from '../support/scenario';
import { resourcesOf, synthApp } from '../support/templates';

const s = useScenario();
const arn = (service, resource, account = '123456789012') =>
  `arn:aws:${service}:${service === 'iam' ? '' : 'us-west-2'}:${account}:${resource}`;
const CONTEXT = {
  'aws:RequestedRegion': 'us-west-2',
  'iam:PassedToService': 'ec2.amazonaws.com',
  'kms:GrantIsForAWSResource': 'true',
};

/** Asks whether the deployed controller may make a call, with its managed policy and its inline ones. */
function may(stack, action: string, resource: string, context = {}) {
  const policies = ['AWS::IAM::ManagedPolicy', 'AWS::IAM::Policy'].flatMap((type) => stack.ofType(type));
  const documents = policies.map(({ properties }) => properties.PolicyDocument);
  return isAllowed(documents, { action, resource, context: { ...CONTEXT, ...context } });
}

const nodeClass = (raw_node_class) => ({ raw_node_class });
const parameter = (ssmParameter) => nodeClass({ amiSelectorTerms: [{ ssmParameter }] });
const volume = (kmsKeyID) => ({
  blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs: { volumeSize: '20Gi', kmsKeyID } }],
});
const requirements = [{ key: 'karpenter.sh/capacity-type', operator: 'In', values: ['reserved'] }];
const RESERVATIONS = ['ec2:DescribeCapacityReservations', '*'] as const;
const GOLDEN = arn('ssm', 'parameter/amis/golden');

test.each<[string, object, string, string]>([
  ['reserved capacity', { capacity_types: ['reserved', 'spot'] }, ...RESERVATIONS],
  ['a raw capacity type', { raw_node_pool: { template: { spec: { requirements } } } }, ...RESERVATIONS],
  ['a reservation selector', nodeClass({ capacityReservationSelectorTerms: [{ id: 'cr-1' }] }), ...RESERVATIONS],
  ["a parameter's path", parameter('/amis/golden'), 'ssm:GetParameter', GOLDEN],
  ["a parameter's name and version", parameter('golden:3'), 'ssm:GetParameter', arn('ssm', 'parameter/golden')],
  ["a parameter's ARN", parameter(GOLDEN), 'ssm:GetParameter', GOLDEN],
  ["a key's ARN", nodeClass(volume(arn('kms', 'key/one'))), 'kms:CreateGrant', arn('kms', 'key/one')],
  ["a key's ID", nodeClass(volume('one')), 'kms:GenerateDataKeyWithoutPlaintext', arn('kms', 'key/one')],
  ['a role', nodeClass({ role: 'batch' }), 'iam:PassRole', arn('iam', 'role/batch')],
  ['a role that has a path', nodeClass({ role: 'batch' }), 'iam:PassRole', arn('iam', 'role/eks/batch')],
])('%s gives the controller its permission, only while the pool has it', async (_, pool, action, resource) => {
  const stack = await s.deployed({ node_pools: { pool } });
  expect(await may(stack, action, resource)).toBe(true);
  if (resource !== '*') expect(await may(stack, action, `${resource}-other`)).toBe(false);
  expect(await s.deploy(stack, { node_pools: ['pool'] })).toEqual({ ok: true });
  expect(await may(stack, action, resource)).toBe(false);
});

test('an alias allows only the key that has it', async () => {
  const stack = await s.deployed({ node_pools: { pool: nodeClass(volume('alias/nodes')) } });
  const mayUse = (alias) => may(stack, 'kms:CreateGrant', arn('kms', 'key/one'), { 'kms:ResourceAliases': [alias] });
  expect([await mayUse('alias/nodes'), await mayUse('alias/other')]).toEqual([true, false]);
});

test("wildcards, placeholders and AWS's own parameters and keys add no policy", async () => {
  const node_pools = {
    a: nodeClass({ role: '*', ...volume('*'), amiSelectorTerms: [{ ssmParameter: '/*' }, 'text'] }),
    b: nodeClass({ role: 'KarpenterNodeRole-${CLUSTER_NAME}', ...volume('alias/aws/ebs') }),
    c: parameter('/aws/service/eks/optimized-ami/1.33/amazon-linux-2023/x86_64/standard/recommended/image_id'),
  };
  expect(resourcesOf(await s.template({ node_pools }), 'AWS::IAM::Policy')).toEqual([]);
});

test.each(['one', arn('kms', 'key/one')])('a key that is known only at deploy time works as %s', async (Key) => {
  const [template] = await synthApp((app) => {
    const host = new Stack(app, 'Host');
    new ClusterOrchestrator(host, 'Orchestrator', {
      clusterName: 'dev',
      ccmK8sConnectorId: 'dev-ccm',
      harnessEndpoint: s.world.urls.harness,
      harnessApiKeySecret: secretsmanager.Secret.fromSecretNameV2(host, 'Secret', 'harness/api-key'),
      amiIds: [IDS[2]],
      nodePools: [{ name: 'pool', rawNodeClass: volume(new CfnParameter(host, 'Key').valueAsString) }],
    });
  }, s.world);
  const stack = s.world.stack();
  expect(await stack.deploy(template, { Key })).toEqual({ ok: true });
  const mayUse = (id) => may(stack, 'kms:Decrypt', arn('kms', `key/${id}`));
  expect([await mayUse('one'), await mayUse('two')]).toEqual([true, false]);
});
