import { ORCHESTRATOR_CHART } from '../stand-ins/helm/charts';
import { objectOf } from '../stand-ins/kubernetes/client';
import { IS_REAL } from '../support/install-scenario';
import { inventory, tokenOf } from '../support/invariants';
import { OK, expectRunning, logLevel, release, s, watch, world } from './helpers';

const LEASE = objectOf('leases', { name: `harness-orchestrator-${ORCHESTRATOR_CHART}`, namespace: 'kube-system' });
const microTime = (ms: number) => new Date(ms).toISOString().replace('Z', '000Z');
const isHelmStart = ({ to, name }) => to === 'helm' && !name.includes(':');
const helmRuns = () => world.calls.filter(isHelmStart).map(({ args }) => args![0]);

/**
 * Kills the function once, when Helm has stored a pending revision and has not yet applied it. The result gains the
 * status that the release was left in, and the time at which the killed run's Lease expires.
 */
function killDuring(command: string) {
  const left = { status: '', leaseEndsAt: 0 };
  world.lambda.retryDelays = [0, 0];
  world.intercept = async ({ name }) => {
    if (name !== `helm ${command}: apply` || left.status) return undefined;
    left.status = (await release()).status;
    // In real time the Lease is cut to three seconds, so that the test does not wait minutes for it.
    const { spec } = await s.kubernetes.api.patch(LEASE, IS_REAL ? { spec: { leaseDurationSeconds: 3 } } : {});
    left.leaseEndsAt = Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000;
    world.lambda.host.killAll();
    return 'reset';
  };
  return left;
}

describe('a release that a killed run left pending', () => {
  test('is rolled back once its Lease has expired, and is then upgraded again', async () => {
    const stack = await s.deployed();
    world.calls = [];
    const left = killDuring('upgrade');
    const startedAt = watch(
      ({ name }) => name === 'helm rollback',
      () => world.clock.now,
    );
    expect(await s.deploy(stack, { chart_values: logLevel('debug') })).toEqual(OK);
    expect([left.status, helmRuns()]).toEqual(['pending-upgrade', ['upgrade', 'rollback', 'upgrade']]);
    expect(startedAt[0]).toBeGreaterThanOrEqual(left.leaseEndsAt);
    expect((await release()).values).toMatchObject(logLevel('debug'));
    await expectRunning(stack);
  });

  test('is uninstalled and installed again if it was the first install', async () => {
    const left = killDuring('upgrade');
    const stack = await s.deployed();
    expect([left.status, helmRuns()]).toEqual(['pending-install', ['upgrade', 'uninstall', 'upgrade']]);
    await expectRunning(stack);
  });

  test('does not keep the older token that its rollback restores', async () => {
    const stack = await s.deployed({ token_rotation_days: 30 });
    const earlier = await tokenOf(world, stack);
    const left = killDuring('upgrade');
    const { ok, version } = await world.lambda.rotate(stack);
    expect([ok, left.status, world.harness.statusOf(earlier)]).toEqual([false, 'pending-upgrade', 200]);

    const [{ ref: SecretId }] = stack.ofType('AWS::SecretsManager::Secret');
    const [{ attributes }] = stack.ofType('AWS::Lambda::Function');
    const retry = { Step: 'finishSecret', SecretId, ClientRequestToken: version };
    expect(await world.lambda.deliver(attributes.Arn, retry, [])).toBe(true);
    expect(await tokenOf(world, stack)).not.toBe(earlier);
    await expectRunning(stack);
  });

  test('is still removed if the run was killed during the uninstall', async () => {
    const before = await inventory(world);
    const stack = await s.deployed();
    const left = killDuring('uninstall');
    expect([await stack.delete(), left.status]).toEqual([OK, 'uninstalling']);
    expect(await inventory(world)).toEqual(before);
  });
});

describe('two runs that need Helm', () => {
  test('wait for a Lease that another run holds, and release their own', async () => {
    const stack = await s.deployed();
    const spec = { holderIdentity: 'another run', leaseDurationSeconds: 600, renewTime: microTime(world.clock.now) };
    await s.kubernetes.api.apply({ ...LEASE, spec });
    let reads = 0;
    watch(
      ({ name }) => name === 'GET leases' && ++reads === 3,
      () => s.kubernetes.api.delete(LEASE),
    );
    const readsBeforeHelm = watch(isHelmStart, () => reads);
    expect(await s.deploy(stack, { chart_version: '0.5.1' })).toEqual(OK);
    expect(readsBeforeHelm[0]).toBeGreaterThanOrEqual(3);
    expect(await s.kubernetes.api.get('leases', LEASE.metadata.name, 'kube-system')).toBeUndefined();
  });

  test('take turns when a rotation starts during an upgrade, and the release gets both changes', async () => {
    const stack = await s.deployed({ token_rotation_days: 30 });
    world.calls = [];
    let rotation: Promise<object> | undefined;
    let onWaiting = () => {};
    world.intercept = async ({ name }) => {
      if (name === 'GET leases') onWaiting();
      if (name !== 'helm upgrade: apply' || rotation) return undefined;
      // The upgrade stays pending until the rotation has come up against its Lease.
      rotation = world.lambda.rotate(stack);
      await new Promise<void>((resolve) => (onWaiting = resolve));
      return undefined;
    };
    expect(await s.deploy(stack, { token_rotation_days: 30, chart_values: logLevel('debug') })).toEqual(OK);
    expect([await rotation, helmRuns()]).toMatchObject([OK, ['upgrade', 'upgrade']]);
    expect((await release()).values).toMatchObject(logLevel('debug'));
    await expectRunning(stack);
  });
});
