import { App, CfnOutput, CfnParameter, Duration, RemovalPolicy, Size, Stack, Token } from 'aws-cdk-lib';
import { SecurityGroup, Subnet } from 'aws-cdk-lib/aws-ec2';
import { Cluster } from 'aws-cdk-lib/aws-eks-v2';
import { ManagedPolicy, OidcProviderNative, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { AMI_TYPES } from '../../core/schema/ami';
import * as api from '../../infra';
import { isAllowed } from '../stand-ins/authorizer';
import { HOME, arnIn } from '../stand-ins/aws/aws';
import { expectNoLeak, expectWorking, inventory, orchestratorIdOf, tokenOf } from '../support/invariants';
import { IDS, SPARE_IDS, useScenario } from '../support/scenario';
import { synthApp } from '../support/templates';

type Props = Partial<api.ClusterOrchestratorProps>;

const s = useScenario();
const { world, aws, harness } = s;
const KEY = arnIn(HOME, 'kms', 'key/one');
const TOPIC = arnIn(HOME, 'sns', 'alarms');
const BOUNDARY = arnIn(HOME, 'iam', 'policy/boundary');
const POLICY = 'arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy';

function add(stack: Stack, props: Props = {}, id = 'Orchestrator') {
  return new api.ClusterOrchestrator(stack, id, {
    clusterName: 'dev',
    ccmK8sConnectorId: 'dev-ccm',
    harnessApiKeySecret: Secret.fromSecretNameV2(stack, `${id}Key`, 'harness/api-key'),
    harnessEndpoint: world.urls.harness,
    subnetIds: [IDS[0]],
    securityGroupIds: [IDS[1]],
    amiIds: [IDS[2]],
    ...props,
  });
}

async function synth(fill: (stack: Stack) => unknown) {
  return (await synthApp((app) => fill(new Stack(app, 'Host')), world))[0];
}

async function deployed(fill: (stack: Stack) => unknown) {
  const stack = world.stack();
  expect(await stack.deploy(await synth(fill))).toEqual({ ok: true });
  return stack;
}

/** Returns functions that wrap a value in a stack parameter, so that the construct sees a CDK token. */
function tokensIn(stack: Stack) {
  const parameter = (type, value) =>
    new CfnParameter(stack, `P${stack.node.children.length}`, { type, default: value });
  return {
    text: (value) => parameter('String', value).valueAsString,
    number: (value) => parameter('Number', value).valueAsNumber,
    list: (value: string[]) => parameter('CommaDelimitedList', value.join()).valueAsList,
  };
}

/** Deploys a template to reset stand-ins and returns their state, without the times that differ between runs. */
async function stateAfter(template) {
  await s.reset();
  const stack = world.stack();
  expect(await stack.deploy(template)).toEqual({ ok: true });
  const { roles, policies, profiles } = aws.iamOf();
  const { parameters, associations, accessEntries } = aws.at();
  const of = (type) => stack.ofType(type).map(({ properties }) => ({ ...properties, Code: undefined }));
  const types = ['Lambda::Function', 'Logs::LogGroup', 'CloudWatch::Alarm', 'SecretsManager::RotationSchedule'];
  const text = JSON.stringify({
    iam: { roles: omitFunctionRole(roles), policies, profiles },
    rest: [parameters, associations, accessEntries, await aws.tags(), types.map((type) => of(`AWS::${type}`))],
    secret: of('AWS::SecretsManager::Secret'),
    harness: [harness.objects.orchestrators, harness.objects.roleAssignments],
    tokenDays: harness.objects.tokens.map(({ validTo }) => Math.round((validTo - world.clock.now) / 86_400_000)),
  });
  return JSON.parse(text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'time'), (_, value) =>
    typeof value === 'number' ? String(value) : value,
  );
}

/**
 * Drops the function's role, whose policy names exact tag keys only when the cluster name is a literal. The role is
 * still tested, because the AWS stand-in checks each of the function's calls against it.
 */
function omitFunctionRole(roles) {
  return Object.values<any>(roles).filter(({ trust }) => !JSON.stringify(trust ?? '').includes('lambda.'));
}

describe('the same settings reach the same state as the config file', () => {
  const config = () => ({
    cluster_oidc_arn: s.cluster.oidcArn,
    cluster_endpoint: s.cluster.endpoint,
    cluster_subnet_ids: [IDS[0], SPARE_IDS[0]],
    ami_type: 'BOTTLEROCKET_ARM_64',
    kubernetes_version: '1.33',
    harness_role: '_ccm_admin',
    orchestrator_name: 'savings',
    cluster_orchestrator_namespace: 'harness',
    cluster_orchestrator_service_account: 'own',
    node_role_policies: [POLICY],
    controller_tag_conditions: true,
    node_kms_key_arn: KEY,
    iam_name_prefix: 'team',
    permissions_boundary: BOUNDARY,
    token_lifetime_days: 90,
    token_rotation_days: 30,
    token_kms_key_arn: KEY,
    alarm_topic_arn: TOPIC,
    log_retention_days: 7,
    function_subnet_ids: [SPARE_IDS[0]],
    function_security_group_ids: [SPARE_IDS[1]],
    no_proxy: ['amazonaws.com'],
    tags: { team: 'platform' },
    savings: {
      spot_percent: 60,
      distribution_strategy: 'LeastInterrupted',
      consolidate_after: '10m',
      node_expiry: 'Never',
      disruption_budgets: [{ nodes: '10%', reasons: ['Drifted'], schedule: '@daily', duration: '2h' }],
    },
    node_pools: { big: { capacity_types: ['spot'], cpu_limit: 64, memory_limit: '256Gi', disk_size: 80 } },
  });

  const props = (stack: Stack, { text, number, list }): Props => ({
    clusterName: text('dev'),
    ccmK8sConnectorId: text('dev-ccm'),
    harnessApiKeySecret: Secret.fromSecretNameV2(stack, 'Secret', text('harness/api-key')),
    harnessEndpoint: text(world.urls.harness),
    oidcProvider: OidcProviderNative.fromOidcProviderArn(stack, 'Oidc', text(s.cluster.oidcArn)),
    clusterEndpoint: text(s.cluster.endpoint),
    subnets: [Subnet.fromSubnetId(stack, 'Subnet', text(IDS[0]))],
    subnetIds: list([SPARE_IDS[0]]),
    securityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'Group', text(IDS[1]))],
    securityGroupIds: list([]),
    amiIds: list([IDS[2]]),
    amiType: api.AmiType.BOTTLEROCKET_ARM_64,
    kubernetesVersion: text('1.33'),
    harnessRole: text('_ccm_admin'),
    orchestratorName: text('savings'),
    clusterOrchestratorNamespace: text('harness'),
    clusterOrchestratorServiceAccount: text('own'),
    nodeRolePolicies: [ManagedPolicy.fromAwsManagedPolicyName('CloudWatchAgentServerPolicy')],
    controllerTagConditions: true,
    nodeKmsKey: Key.fromKeyArn(stack, 'NodeKey', text(KEY)),
    iamNamePrefix: text('team'),
    permissionsBoundary: ManagedPolicy.fromManagedPolicyArn(stack, 'Boundary', text(BOUNDARY)),
    tokenLifetime: Duration.days(number(90)),
    tokenRotation: Duration.days(number(30)),
    tokenKmsKey: Key.fromKeyArn(stack, 'TokenKey', text(KEY)),
    alarmTopic: Topic.fromTopicArn(stack, 'Topic', text(TOPIC)),
    logRetention: RetentionDays.ONE_WEEK,
    functionSubnets: [Subnet.fromSubnetId(stack, 'FunctionSubnet', text(SPARE_IDS[0]))],
    functionSecurityGroups: [SecurityGroup.fromSecurityGroupId(stack, 'FunctionGroup', text(SPARE_IDS[1]))],
    noProxy: list(['amazonaws.com']),
    tags: { team: text('platform') },
    savings: {
      spotPercent: number(60),
      distributionStrategy: api.DistributionStrategy.LEAST_INTERRUPTED,
      consolidateAfter: Duration.minutes(number(10)),
      nodesNeverExpire: true,
      disruptionBudgets: [
        {
          nodes: text('10%'),
          reasons: [api.DisruptionReason.DRIFTED],
          schedule: text('@daily'),
          duration: Duration.hours(number(2)),
        },
      ],
    },
    nodePools: [
      {
        name: 'big',
        capacityTypes: [api.CapacityType.SPOT],
        cpuLimit: number(64),
        memoryLimit: Size.gibibytes(number(256)),
        diskSize: Size.gibibytes(number(80)),
      },
    ],
  });
  const same = (value) => value;

  test('as literals and as tokens', async () => {
    const expected = await stateAfter(await s.template(config()));
    expect(expected.harness[0]).toMatchObject([{ name: 'savings', config: { spot_split: '60' } }]);
    const literals = await synth((stack) => add(stack, props(stack, { text: same, number: same, list: same })));
    expect(await stateAfter(literals)).toEqual(expected);
    expect(await stateAfter(await synth((stack) => add(stack, props(stack, tokensIn(stack)))))).toEqual(expected);
  });

  test('with Pod Identity, an existing node role and an imported cluster', async () => {
    const role = arnIn(HOME, 'iam', 'role/eks/nodes');
    const changes = { use_eks_pod_identity: true, existing_node_role_arn: role, create_access_entry: true };
    const template = await synth((stack) => {
      const { text } = tokensIn(stack);
      add(stack, {
        clusterName: undefined,
        cluster: Cluster.fromClusterAttributes(stack, 'Cluster', { clusterName: text('dev') }),
        useEksPodIdentity: true,
        existingNodeRole: Role.fromRoleArn(stack, 'Nodes', text(role)),
        createAccessEntry: true,
      });
    });
    expect(await stateAfter(template)).toEqual(await stateAfter(await s.template(changes)));
  });
});

test('AmiType has every type that the config file takes', () => {
  expect(Object.values(api.AmiType).sort()).toEqual(AMI_TYPES.filter((type) => type !== 'CUSTOM').sort());
});

// The name "harness-apikey" ends in a hyphen and six letters, so it looks like the suffix of a complete secret ARN.
test.each<[string, (stack: Stack, arn: string, text) => any]>([
  ['name', (stack) => Secret.fromSecretNameV2(stack, 'S', 'harness-apikey')],
  ['partial ARN', (stack, arn) => Secret.fromSecretPartialArn(stack, 'S', arn.slice(0, -7))],
  ['partial ARN as a token', (stack, arn, text) => Secret.fromSecretPartialArn(stack, 'S', text(arn.slice(0, -7)))],
  ['complete ARN', (stack, arn) => Secret.fromSecretCompleteArn(stack, 'S', arn)],
  [
    'complete ARN as a token, with a key',
    (stack, arn, text) =>
      Secret.fromSecretAttributes(stack, 'S', {
        secretCompleteArn: text(arn),
        encryptionKey: Key.fromKeyArn(stack, 'K', KEY),
      }),
  ],
])("the key's secret can be given by %s", async (how, secret) => {
  const arn = await aws.createSecret('harness-apikey', { kmsKey: how.includes('with a key') ? KEY : undefined });
  await aws.putSecret(arn, s.key);
  const [template] = await synthApp((app) => {
    const stack = new Stack(app, 'Host', { env: HOME });
    add(stack, { harnessApiKeySecret: secret(stack, arn, tokensIn(stack).text) });
  }, world);
  expect(await world.stack().deploy(template)).toEqual({ ok: true });
});

test.each<[string, (stack: Stack) => Props, RegExp]>([
  ['a missing cluster', () => ({ clusterName: undefined }), /cluster or clusterName: a value is required/],
  ['a missing secret', () => ({ harnessApiKeySecret: undefined }), /harnessApiKeySecret: a value is required/],
  ['a blank connector', () => ({ ccmK8sConnectorId: ' ' }), /ccmK8sConnectorId: a value is required/],
  [
    'a security group given as a subnet',
    () => ({ subnetIds: ['sg-11111111'] }),
    /subnetIds: "sg-11111111" is not valid/,
  ],
  ['a malformed AMI ID', () => ({ amiIds: ['ami'] }), /amiIds: "ami" is not valid/],
  [
    'a token lifetime that is not whole days',
    () => ({ tokenLifetime: Duration.hours(200) }),
    /tokenLifetime: .* Use a whole number/,
  ],
  [
    'a deploy-time token lifetime in hours',
    (stack) => ({ tokenLifetime: Duration.hours(tokensIn(stack).number(240)) }),
    /tokenLifetime: .*Duration\.days/,
  ],
  [
    'a token that would expire between rotations',
    () => ({ tokenRotation: Duration.days(200) }),
    /tokenLifetime, tokenRotation: a token must outlive/,
  ],
  ['infinite log retention', () => ({ logRetention: RetentionDays.INFINITE }), /logRetention: "9999" is not valid/],
  [
    'the snapshot removal policy',
    () => ({ removalPolicy: RemovalPolicy.SNAPSHOT }),
    /removalPolicy: nothing here takes a snapshot/,
  ],
  ['a Spot share above 100', () => ({ savings: { spotPercent: 101 } }), /savings\.spotPercent: "101" is not valid/],
  [
    'a budget that is not a number of nodes',
    () => ({ savings: { disruptionBudgets: [{ nodes: 'many' }] } }),
    /savings\.disruptionBudgets\[0\]\.nodes: /,
  ],
  [
    'an expiry for nodes that never expire',
    () => ({ savings: { nodesNeverExpire: true, nodeExpiry: Duration.days(1) } }),
    /savings\.nodeExpiry, savings\.nodesNeverExpire/,
  ],
  ['a negative CPU limit', () => ({ nodePools: [{ name: 'a', cpuLimit: -1 }] }), /nodePools\.a\.cpuLimit: /],
  [
    'a disk size that is not whole gibibytes',
    () => ({ nodePools: [{ name: 'a', diskSize: Size.mebibytes(30_000) }] }),
    /nodePools\.a\.diskSize: /,
  ],
  [
    'a malformed KMS key ARN',
    (stack) => ({ nodePools: [{ name: 'a', kmsKey: Key.fromKeyArn(stack, 'K', `${KEY}!`) }] }),
    /nodePools\.a\.kmsKey: /,
  ],
  [
    'function subnets without security groups',
    (stack) => ({ functionSubnets: [Subnet.fromSubnetId(stack, 'S', IDS[0])] }),
    /functionSubnets, functionSecurityGroups: only one/,
  ],
  [
    'a cluster and a name that disagree',
    (stack) => ({ cluster: Cluster.fromClusterAttributes(stack, 'C', { clusterName: 'prod' }) }),
    /cluster, clusterName: .*"prod".*"dev"/,
  ],
])('refuses %s, and names the construct and the prop', (_, props, message) => {
  const stack = new Stack(new App(), 'Host');
  expect(() => add(stack, props(stack))).toThrow(new RegExp(`^Host/Orchestrator: ${message.source}`));
});

test('the typed outputs and the Helm values hold what was deployed, and not the token', async () => {
  const stack = await deployed((host) => {
    const made = add(host, { stackOutputs: false });
    const { controllerRole, nodeRole, instanceProfileName, orchestratorId, tokenSecret, helmValues } = made;
    const roles = [controllerRole.roleArn, nodeRole.roleArn];
    const all = { roles, instanceProfileName, orchestratorId, secret: tokenSecret.secretArn, helmValues };
    new CfnOutput(host, 'All', { value: host.toJsonString(all) });
    new CfnOutput(host, 'Amis', { value: Token.asString({ 'Fn::Join': ['+', made.amiIds] }) });
  });
  const all = JSON.parse(stack.outputs.All);
  expect(Object.keys(stack.outputs)).toEqual(['All', 'Amis']);
  expect(stack.outputs.Amis).toBe(IDS[2]);
  expect(all.roles).toEqual([expect.stringContaining('ControllerRole'), expect.stringContaining('NodesRole')]);
  expect(aws.iamOf().profiles[all.instanceProfileName].role).toBe(all.roles[1].split('/').at(-1));
  expect(await aws.secretValue(all.secret)).toBe(await tokenOf(world, stack));
  expect(all.helmValues).toMatchObject({
    clusterOrchestrator: { id: orchestratorIdOf(stack) },
    eksCluster: { name: 'dev', endpoint: s.cluster.endpoint, controllerRoleARN: all.roles[0] },
  });
  expect(all.helmValues.harness).toEqual({ accountID: s.key.split('.')[1], k8sConnectorID: 'dev_ccm' });
  expectNoLeak(world, stack.outputs);
});

test.each([false, true])('grantReadToken allows reading the token and no more (customer key: %s)', async (hasKey) => {
  const stack = await deployed((host) => {
    const reader = new Role(host, 'Reader', { assumedBy: new ServicePrincipal('pods.eks.amazonaws.com') });
    add(host, { tokenKmsKey: hasKey ? Key.fromKeyArn(host, 'K', KEY) : undefined }).grantReadToken(reader);
  });
  const policies = stack.ofType('AWS::IAM::Policy').map(({ properties }) => properties.PolicyDocument);
  const can = (action, resource, context = {}) => isAllowed(policies, { action, resource, context });
  const token = stack.ofType('AWS::SecretsManager::Secret')[0].ref;
  expect(await can('secretsmanager:GetSecretValue', token)).toBe(true);
  expect(await can('secretsmanager:PutSecretValue', token)).toBe(false);
  expect(await can('secretsmanager:GetSecretValue', s.keyArn)).toBe(false);
  expect(await can('kms:Decrypt', KEY, { 'kms:ViaService': 'secretsmanager.us-west-2.amazonaws.com' })).toBe(hasKey);
  expect(await can('kms:Decrypt', KEY)).toBe(false);
});

test('two constructs in one stack share a subnet, and one leaves without harming the other', async () => {
  await aws.addCluster('prod');
  const before = await inventory(world);
  const stack = await deployed((host) => {
    add(host, { iamNamePrefix: 'team' });
    add(host, { iamNamePrefix: 'team', clusterName: 'prod', ccmK8sConnectorId: 'other-ccm' }, 'Second');
  });
  expect(harness.objects.orchestrators.map(({ name }) => name)).toEqual(['dev', 'prod']);
  expect((await aws.tags())[IDS[0]]).toMatchObject({ 'harness.io/dev': 'owned', 'harness.io/prod': 'owned' });

  expect(await stack.deploy(await synth((host) => add(host, { iamNamePrefix: 'team' })))).toEqual({ ok: true });
  await expectWorking(world, stack, IDS);
  expect(JSON.stringify(await inventory(world))).not.toContain('prod');
  expect(await stack.delete()).toEqual({ ok: true });
  expect(await inventory(world)).toEqual(before);
});
