import { moveStage } from '../stand-ins/aws/secrets';
import { expectWorking, tokenOf } from '../support/invariants';
import { IDS, useScenario } from '../support/scenario';
import { resourcesOf } from '../support/templates';

const s = useScenario();
const { world, aws, harness } = s;
const { lambda } = world;
const days = (count) => world.clock.sleep(count * 86_400_000);

/** Returns the metric names of the stack's alarms that the latest published metrics would raise. */
function alarms(stack) {
  const latest = lambda.metrics.at(-1);
  const COMPARISONS = {
    LessThanThreshold: (a, b) => a < b,
    LessThanOrEqualToThreshold: (a, b) => a <= b,
    GreaterThanThreshold: (a, b) => a > b,
  };
  const fires = ({ MetricName, Namespace, Dimensions, ComparisonOperator, Threshold, TreatMissingData }) => {
    const [directive] = latest._aws.CloudWatchMetrics;
    expect([directive.Namespace, directive.Dimensions, latest.ClusterName]).toEqual([
      Namespace,
      [[Dimensions[0].Name]],
      Dimensions[0].Value,
    ]);
    if (!directive.Metrics.some(({ Name }) => Name === MetricName)) return TreatMissingData === 'breaching';
    return COMPARISONS[ComparisonOperator](latest[MetricName], Number(Threshold));
  };
  return stack
    .ofType('AWS::CloudWatch::Alarm')
    .filter(({ properties }) => fires(properties))
    .map(({ properties }) => properties.MetricName);
}

describe.each(['deploy', 'deployStandalone'] as const)('the daily run, after %s', (way) => {
  const deployed = async (changes = {}) => {
    const stack = world.stack();
    expect(await s[way](stack, changes)).toEqual({ ok: true });
    return stack;
  };

  test('extends the token only once a third of its life is left, and keeps its value', async () => {
    const stack = await deployed();
    const token = await tokenOf(world, stack);
    expect(alarms(stack)).toEqual([]);
    await days(243);
    await lambda.runDaily(stack);
    expect([lambda.metrics.at(-1), alarms(stack)]).toMatchObject([{ TokenDaysToExpiry: 122, DriftCount: 0 }, []]);
    await days(1);
    await lambda.runDaily(stack);
    expect(lambda.metrics.at(-1).TokenDaysToExpiry).toBe(365);
    await days(300);
    expect([await tokenOf(world, stack), harness.statusOf(token)]).toEqual([token, 200]);
  });

  test('raises the expiry alarm when nothing renews the token', async () => {
    const stack = await deployed({ token_renewal: false });
    await days(280);
    await lambda.runDaily(stack);
    expect(alarms(stack)).toContain('TokenDaysToExpiry');
  });

  test('counts drift without touching it, and the next deploy with a new repair value mends it', async () => {
    const savings = { spot_percent: 80 };
    const stack = await deployed({ savings });
    await aws.setTag(IDS[0], 'harness.io/dev');
    harness.state.orchestrators[0].config.spot_split = 5;
    world.calls = [];
    expect(await lambda.runDaily(stack)).toBe(true);
    expect([lambda.metrics.at(-1).DriftCount, alarms(stack), world.calls.filter(({ isWrite }) => isWrite)]).toEqual([
      2,
      ['DriftCount'],
      [],
    ]);

    await s[way](stack, { savings, repair: '2027-01-01' });
    await lambda.runDaily(stack);
    expect(alarms(stack)).toEqual([]);
  });

  test('sends no heartbeat when the key is revoked', async () => {
    const stack = await deployed();
    delete harness.state.keys[s.key];
    expect([await lambda.runDaily(stack), alarms(stack)]).toEqual([false, ['Heartbeat']]);
  });

  test('can be switched off, whole or in part', async () => {
    const count = (stack) => ['AWS::Events::Rule', 'AWS::CloudWatch::Alarm'].map((type) => stack.ofType(type).length);
    const stack = await deployed({ monitoring: false });
    expect([await lambda.runDaily(stack), lambda.metrics, count(stack)]).toEqual([true, [], [1, 0]]);
    await s[way](stack, { monitoring: false, token_renewal: false });
    expect(count(stack)).toEqual([0, 0]);

    const topic = 'arn:aws:sns:us-west-2:123456789012:ops';
    await s[way](stack, { alarm_topic_arn: topic });
    expect(stack.ofType('AWS::CloudWatch::Alarm').map(({ properties }) => properties.AlarmActions)).toEqual([
      [topic],
      [topic],
      [topic],
    ]);
    expect(alarms(stack)).toEqual([]);
  });
});

describe('rotation', () => {
  const ROTATING = { token_rotation_days: 30, token_lifetime_days: 70 };

  test('is off by default, and never runs because of a deploy', async () => {
    expect(resourcesOf(await s.template(), 'AWS::SecretsManager::RotationSchedule')).toEqual([]);
    const [{ Properties }] = resourcesOf(await s.template(ROTATING), 'AWS::SecretsManager::RotationSchedule');
    expect(Properties).toMatchObject({
      RotateImmediatelyOnUpdate: false,
      RotationRules: { AutomaticallyAfterDays: 30 },
    });
  });

  test.each(['once', 'twice in turn', 'twice at once'] as const)(
    'with steps delivered %s, keeps the new and the previous token, and no more',
    async (delivery) => {
      const stack = world.stack();
      await s.deployStandalone(stack, ROTATING);
      const tokens = [await tokenOf(world, stack)];
      lambda.delivery = () => delivery;
      for (let round = 0; round < 7; round++) {
        await days(30);
        expect(tokens.slice(-2).map((token) => harness.statusOf(token))).not.toContain(401);
        expect(await lambda.rotate(stack)).toMatchObject({ ok: true });
        tokens.push(await tokenOf(world, stack));
        expect(tokens.filter((token) => harness.statusOf(token) === 200)).toEqual(tokens.slice(-2));
        expect(harness.state.tokens).toHaveLength(2);
      }
    },
  );

  test('a later update keeps the rotated value and the previous token', async () => {
    const stack = await s.deployed(ROTATING);
    const first = await tokenOf(world, stack);
    await lambda.rotate(stack);
    const rotated = await tokenOf(world, stack);
    await s.deploy(stack, { ...ROTATING, harness_role: '_ccm_admin', repair: '1' });
    expect([await tokenOf(world, stack), harness.statusOf(rotated), harness.statusOf(first)]).toEqual([
      rotated,
      200,
      200,
    ]);
  });

  test('an outgoing token that is nearly spent is extended until the next rotation', async () => {
    const stack = await s.deployed(ROTATING);
    const first = await tokenOf(world, stack);
    await days(65);
    await lambda.rotate(stack);
    await days(30);
    expect(harness.statusOf(first)).toBe(200);
  });

  test('rotations that keep failing leave the current token working and pile nothing up', async () => {
    const stack = await s.deployed(ROTATING);
    const token = await tokenOf(world, stack);
    for (let round = 0; round < 7; round++) {
      world.intercept = (call) => (lambda.events.at(-1).Step === 'finishSecret' ? call.refuse(500) : undefined);
      expect(await lambda.rotate(stack)).toMatchObject({ ok: false });
      expect(await lambda.rotate(stack)).toMatchObject({ isBlocked: true });
      await lambda.runDaily(stack);
      expect([await tokenOf(world, stack), harness.statusOf(token), harness.state.tokens.length]).toEqual([
        token,
        200,
        2,
      ]);
    }
    world.intercept = undefined;
    expect(await lambda.rotate(stack)).toMatchObject({ ok: true });
    await expectWorking(world, stack, IDS);
  });

  test('a new token that stops working never becomes current', async () => {
    const stack = await s.deployed(ROTATING);
    const token = await tokenOf(world, stack);
    world.intercept = () => void (lambda.events.at(-1).Step === 'testSecret' && harness.state.tokens.splice(1));
    expect(await lambda.rotate(stack)).toMatchObject({ ok: false });
    expect(await tokenOf(world, stack)).toBe(token);
  });

  test("the schedule's own trial of an empty pending version passes, and another secret is refused", async () => {
    const stack = await s.deployed(ROTATING);
    const { SecretId, RotationLambdaARN } = stack.ofType('AWS::SecretsManager::RotationSchedule')[0].properties;
    const event = { Step: 'testSecret', SecretId, ClientRequestToken: 'trial'.padEnd(32, '0') };
    moveStage(aws.secret(SecretId), 'AWSPENDING', event.ClientRequestToken);
    expect(await lambda.deliver(RotationLambdaARN, event, [])).toBe(true);
    expect(await lambda.deliver(RotationLambdaARN, { ...event, SecretId: s.keyArn }, [])).toBe(false);
  });
});

test("a repair after the secret was overwritten stores a new token, and spares the cluster's", async () => {
  const stack = await s.deployed();
  const clusterToken = await tokenOf(world, stack);
  await aws.putSecret(stack.outputs.HarnessCcmTokenSecretArn, 'not a\ntoken');
  await s.deploy(stack, { repair: '1' });
  await expectWorking(world, stack, IDS);
  expect(harness.statusOf(clusterToken)).toBe(200);
});

test('a repair revives an expired token without changing its value', async () => {
  const stack = await s.deployed();
  const clusterToken = await tokenOf(world, stack);
  await days(400);
  await s.deploy(stack, { repair: '1' });
  expect([await tokenOf(world, stack), harness.statusOf(clusterToken)]).toEqual([clusterToken, 200]);
});

test('an update that is not about the token does not extend it', async () => {
  const stack = await s.deployed({ token_renewal: false });
  const { validTo } = harness.state.tokens[0];
  await days(300);
  await s.deploy(stack, { token_renewal: false, harness_role: '_ccm_admin' });
  expect(harness.state.tokens[0].validTo).toBe(validTo);
});

describe("where a policy caps a token's life from its creation", () => {
  const CAPPED = { token_lifetime_days: 70, token_renewal: false };
  let stack, clusterToken;
  beforeEach(async () => {
    await s.reset({ mostTokenDays: 90, capCountsFromCreation: true });
    stack = await s.deployed(CAPPED);
    clusterToken = await tokenOf(world, stack);
  });

  test('a refused extension is a warning, and wedges nothing', async () => {
    await days(25);
    expect(await s.deploy(stack, { ...CAPPED, token_lifetime_days: 80 })).toEqual({ ok: true });
    expect([await tokenOf(world, stack), lambda.answers.join()]).toEqual([
      clusterToken,
      expect.stringContaining('would live too long'),
    ]);
  });

  test.each([
    [60, 200],
    [80, 401],
  ])('a repair on day %i issues a new token, and the old one gets %i', async (day, status) => {
    await days(day);
    expect(await s.deploy(stack, { ...CAPPED, repair: '1' })).toEqual({ ok: true });
    await expectWorking(world, stack, IDS);
    expect([(await tokenOf(world, stack)) === clusterToken, harness.statusOf(clusterToken)]).toEqual([false, status]);
  });

  test('a repair that the policy refuses still leaves a stack that takes a shorter life', async () => {
    await days(80);
    harness.behaviour.mostTokenDays = 30;
    await s.deploy(stack, { ...CAPPED, repair: '1' });
    expect(await s.deploy(stack, { ...CAPPED, token_lifetime_days: 30, repair: '2' })).toEqual({ ok: true });
    await expectWorking(world, stack, IDS);
  });
});
