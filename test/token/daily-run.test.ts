import { tokenOf } from '../support/invariants';
import { IDS, useScenario } from '../support/scenario';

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

  test('counts drift without touching it, and the next deploy with a new repair value fixes it', async () => {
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
