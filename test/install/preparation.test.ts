import { addonsOf } from '../stand-ins/aws/eks';
import { objectOf, workloadOf } from '../stand-ins/kubernetes/client';
import { OK, aws, refused, s, world } from './helpers';

const PREPARE = { install_chart: false, prepare_cluster: true };
const POD_IDENTITY = { ...PREPARE, use_eks_pod_identity: true };
const addons = () =>
  Object.values(addonsOf(aws.at()))
    .map(({ addonName, status }) => `${addonName} ${status}`)
    .sort();
const creations = () => world.calls.map(({ name }) => name).filter((name) => /CreateAddon|CreateOpenID/.test(name));

test('it creates the OIDC provider and metrics-server, and a delete leaves both', async () => {
  aws.iamOf().oidcProviders = {};
  expect(await (await s.deployed(PREPARE)).delete()).toEqual(OK);
  expect(aws.iamOf().oidcProviders).toEqual({ [s.cluster.oidcArn]: ['sts.amazonaws.com'] });
  expect(addons()).toEqual(['metrics-server ACTIVE']);
});

test('with Pod Identity it creates the agent and no OIDC provider, and a delete leaves the agent', async () => {
  aws.iamOf().oidcProviders = {};
  expect(await (await s.deployed(POD_IDENTITY)).delete()).toEqual(OK);
  expect([aws.iamOf().oidcProviders, addons()]).toEqual([
    {},
    ['eks-pod-identity-agent ACTIVE', 'metrics-server ACTIVE'],
  ]);
});

test('an Auto Mode cluster gets no agent, because it has one built in', async () => {
  s.kubernetes.description.computeConfig = { enabled: true };
  await s.deployed(POD_IDENTITY);
  expect(addons()).toEqual(['metrics-server ACTIVE']);
});

test('it creates nothing when the provider and the add-on exist', async () => {
  addonsOf(aws.at())['dev/metrics-server'] = { addonName: 'metrics-server', status: 'ACTIVE' };
  await s.deployed(PREPARE);
  expect(creations()).toEqual([]);
});

test('it creates no add-on for an agent and a metrics-server that were installed by other means', async () => {
  const { api } = s.kubernetes;
  const spec = { group: 'metrics.k8s.io', version: 'v1beta1', groupPriorityMinimum: 100, versionPriority: 100 };
  await api.apply(objectOf('apiservices', { name: 'v1beta1.metrics.k8s.io' }, { spec }));
  await api.apply(
    workloadOf('daemonsets', { name: 'eks-pod-identity-agent', namespace: 'kube-system' }, { image: 'agent' }),
  );
  await s.deployed(POD_IDENTITY);
  expect(creations()).toEqual([]);
});

test("an add-on that fails stops the deploy with EKS's reason", async () => {
  aws.at().failingAddons = ['metrics-server'];
  expect(await s.deploy(world.stack(), PREPARE)).toEqual(
    refused(/metrics-server is CREATE_FAILED\. Conflicts found.*describe-addon/),
  );
});

test('without it, a missing OIDC provider is refused with a reason that names prepare_cluster', async () => {
  aws.iamOf().oidcProviders = {};
  expect(await s.deploy(world.stack())).toEqual(refused(/no IAM OIDC provider.*Set prepare_cluster to true/));
  expect(creations()).toEqual([]);
});
