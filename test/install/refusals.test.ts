import { workloadOf } from '../stand-ins/kubernetes/client';
import { inventory } from '../support/invariants';
import { SPARE_IDS } from '../support/scenario';
import { OK, expectRunning, refused, s, shortenWaits, world } from './helpers';

const IN_VPC = { function_subnet_ids: [SPARE_IDS[0]], function_security_group_ids: [SPARE_IDS[1]] };

/** Expects that a create fails for this reason, before it writes anything to the cluster or to Harness. */
async function expectRefused(reason: RegExp, changes = {}) {
  const before = await inventory(world);
  expect(await s.deploy(world.stack(), changes)).toEqual(refused(reason));
  const writes = world.calls.filter(({ to, isWrite }) => isWrite && ['kubernetes', 'helm', 'harness'].includes(to));
  expect([writes.map(({ name }) => name), await inventory(world)]).toEqual([[], before]);
}

test.each([
  ['is private', { endpointPublicAccess: false }],
  ['admits only some addresses', { publicAccessCidrs: ['203.0.113.0/24'] }],
])('an endpoint that %s is refused with the fix, unless the function is in the VPC', async (words, access) => {
  Object.assign(s.kubernetes.description.resourcesVpcConfig, access);
  await expectRefused(new RegExp(`${words}.*Set function_subnet_ids`));
  expect(await s.deploy(world.stack(), { ...IN_VPC, install_chart: false, prepare_cluster: true })).toEqual(OK);
});

test('an endpoint that does not answer is refused with the fix', async () => {
  world.intercept = ({ to }) => (to === 'kubernetes' ? 'reset' : undefined);
  shortenWaits(15);
  await expectRefused(/must be able to reach https:\/\/127.*security group/, IN_VPC);
});

test.each(['install_chart', 'create_connectors', 'prepare_cluster'])(
  '%s on a cluster that takes no access entries prints the command, and does not change the mode',
  async (key) => {
    s.kubernetes.description.accessConfig.authenticationMode = 'CONFIG_MAP';
    const command =
      'aws eks update-cluster-config --name dev --region us-west-2 --access-config authenticationMode=API_AND_CONFIG_MAP';
    await expectRefused(new RegExp(`${key}: .*cannot be undone: "${command}"`), { install_chart: false, [key]: true });
    expect(s.kubernetes.description.accessConfig.authenticationMode).toBe('CONFIG_MAP');
  },
);

describe('another autoscaler', () => {
  const OTHERS = {
    karpenter: 'public.ecr.aws/karpenter/controller:1.8.2',
    scaler: 'registry.k8s.io/autoscaling/cluster-autoscaler:v1.33.0',
  };
  const add = (name: string, image: string, replicas = 1) =>
    s.kubernetes.api.apply(workloadOf('deployments', { name, namespace: 'default' }, { image }, { replicas }));

  test.each(Object.entries(OTHERS))(
    'is refused while it runs (%s, from %s), with the command that stops it',
    async (name, image) => {
      await add(name, image);
      await expectRefused(new RegExp(`kubectl scale deployment ${name} --namespace default --replicas 0`));
    },
  );

  test('is no obstacle once it is scaled to zero, and neither is the autoscaler of CoreDNS', async () => {
    for (const [name, image] of Object.entries(OTHERS)) await add(name, image, 0);
    await add('dns-autoscaler', 'registry.k8s.io/cpa/cluster-proportional-autoscaler:v1.9.0');
    await expectRunning(await s.deployed());
  });
});

test('one update cannot both move the function and turn a switch on, as its rollback could not reach the cluster', async () => {
  const stack = await s.deployed({ install_chart: false });
  expect(await s.deploy(stack, IN_VPC)).toEqual(refused(/install_chart: this update also changes function_subnet_ids/));
  expect(stack.status).toBe('UPDATE_ROLLBACK_COMPLETE');
  expect(await s.deploy(stack, { ...IN_VPC, install_chart: false })).toEqual(OK);
  expect(await s.deploy(stack, IN_VPC)).toEqual(OK);
});
