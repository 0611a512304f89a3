import { mapKeys } from 'es-toolkit';
import { propName } from '../../infra/key-names';
import { LAUNCHED_STACK, useCatalog } from '../support/catalog';
import { inventory } from '../support/invariants';
import { IDS } from '../support/scenario';
import { OK, expectRunning, harness, s, world } from './helpers';

const { publish, snapshot } = useCatalog();

test("a launch that gives only the cluster's name ends with a running orchestrator", async () => {
  const fixedSettings = {
    ...mapKeys(world.kubernetes.mirrors!, (_, key) => propName(key)),
    harnessEndpoint: world.urls.harness,
    harnessApiKeySecret: 'harness/api-key',
    tagClusterNetwork: true,
    amiType: 'AL2023_x86_64_STANDARD',
    installChart: true,
    createConnectors: true,
    prepareCluster: true,
  };
  Object.assign(s.kubernetes.description.resourcesVpcConfig, { subnetIds: [IDS[0]], clusterSecurityGroupId: IDS[1] });
  await publish(() => ({ fixedSettings }));
  const before = await inventory(world);
  const stack = world.stack(LAUNCHED_STACK);
  expect(await stack.deploy(snapshot(), { ClusterName: 'dev' })).toEqual(OK);
  await expectRunning(stack);
  expect([await s.kubernetes.nodePools(), harness.fullConnectors.length]).toEqual([['default'], 2]);
  expect(await stack.delete()).toEqual(OK);
  expect(await inventory(world)).toEqual(before);
});
