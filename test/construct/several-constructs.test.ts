import { Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ClusterOrchestrator } from '../../infra';
import { expectWorking, inventory } from '../support/invariants';
import { IDS, useScenario } from '../support/scenario';
import { synthApp } from '../support/templates';

const s = useScenario();
const { world, aws, harness } = s;

/** Synthesizes a host stack with one ClusterOrchestrator for each entry, which maps a construct ID to props. */
async function host(constructs: Record<string, object>) {
  const [template] = await synthApp((app) => {
    const stack = new Stack(app, 'Host');
    const harnessApiKeySecret = Secret.fromSecretNameV2(stack, 'Key', 'harness/api-key');
    const usual = {
      clusterName: 'dev',
      ccmK8sConnectorId: 'dev-ccm',
      harnessApiKeySecret,
      harnessEndpoint: world.urls.harness,
      subnetIds: [IDS[0]],
    };
    for (const [id, props] of Object.entries(constructs)) new ClusterOrchestrator(stack, id, { ...usual, ...props });
  }, world);
  return template;
}

test('a second stack, or a renamed construct, for the same cluster leaves the first whole', async () => {
  const stack = world.stack();
  await stack.deploy(await host({ First: {} }));
  const before = await inventory(world);

  expect((await s.deploy(world.stack('second'))).reason).toMatch(
    /harness\/cluster-orchestrator\/dev\/token already exists/,
  );
  expect((await stack.deploy(await host({ Renamed: {} }))).reason).toMatch(/already exists/);
  expect(await inventory(world)).toEqual(before);
  await expectWorking(world, stack, [IDS[0]]);
});

test('the cleanup still has its permissions when a stack drops one of two clusters', async () => {
  await aws.addCluster('prod');
  const stack = world.stack();
  await stack.deploy(await host({ Dev: {} }));
  const before = await inventory(world);
  expect(
    await stack.deploy(await host({ Dev: {}, Prod: { clusterName: 'prod', ccmK8sConnectorId: 'other-ccm' } })),
  ).toEqual({ ok: true });
  expect(harness.state.tokens).toHaveLength(2);

  expect(await stack.deploy(await host({ Dev: {} }))).toEqual({ ok: true });
  expect([stack.abandoned, await inventory(world)]).toEqual([[], before]);
});
