import aws4 from 'aws4';
import { ORCHESTRATOR_CHART, TEMPLATING_VERSION } from '../stand-ins/helm/charts';
import { objectOf } from '../stand-ins/kubernetes/client';
import { pathOf } from '../stand-ins/kubernetes/kinds';
import { useInstallScenario } from '../support/install-scenario';
import { inventory } from '../support/invariants';

// These tests run on the stand-ins and on the real programs, and so show that the two agree where the installer cares.
const s = useInstallScenario();
const { world, aws } = s;

const helm = (line: string, values = {}, namespace = 'kube-system') =>
  s.kubernetes.helm([...line.split(' '), '--namespace', namespace], values);
const upgrade = (flags: string, values = {}, namespace?: string) =>
  helm(
    `upgrade r ${ORCHESTRATOR_CHART} --install --repo ${s.config().chart_repository} --values - --reset-values ${flags}`,
    values,
    namespace,
  );
const withLogLevel = (logLevel) => ({ clusterOrchestrator: { operator: { logLevel } } });

describe('Helm', () => {
  test('merges labels on an upgrade, and restores the labels and values of the revision that it rolls back to', async () => {
    await upgrade('--version 0.5.0 --labels a=1,b=1', withLogLevel('info'));
    await upgrade('--version 0.5.1 --labels b=2,c=2', withLogLevel('debug'));
    expect((await s.kubernetes.releases())[0].labels).toEqual({ a: '1', b: '2', c: '2' });
    await helm('rollback r 1');
    const [{ labels, ...release }] = await s.kubernetes.releases();
    expect(labels).toEqual({ a: '1', b: '1' });
    expect(release).toMatchObject({
      revision: 3,
      status: 'deployed',
      chart: { version: '0.5.0' },
      values: withLogLevel('info'),
    });
    expect(await s.kubernetes.runningPods()).toHaveLength(3);
  });

  test.each([
    ['keeps the CRDs of a crds folder', '0.5.0', 3],
    ['removes the CRDs that a chart templates', TEMPLATING_VERSION, 0],
  ])('on uninstall, removes the release and %s', async (_, version, crds) => {
    const before = await inventory(world);
    await upgrade(`--version ${version}`);
    await helm('uninstall r');
    expect(await inventory(world)).toEqual(before);
    const kept = await s.kubernetes.api.list('customresourcedefinitions');
    expect(kept.filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(crds);
  });

  test('refuses a chart that templates an object which exists outside the release', async () => {
    await s.kubernetes.api.apply(objectOf('namespaces', { name: 'savings' }));
    await expect(upgrade(`--version ${TEMPLATING_VERSION}`, {}, 'savings')).rejects.toThrow(
      'invalid ownership metadata',
    );
  });
});

describe('the API server', () => {
  const map = (data, metadata = {}) =>
    objectOf('configmaps', { name: 'one', namespace: 'default', ...metadata }, { data });

  test('removes a field that its manager stops applying, and keeps the fields of others', async () => {
    const { api } = s.kubernetes;
    await api.apply(map({ a: '1', b: '1' }));
    await api.patch(map({}), { data: { c: '1' } });
    expect((await api.apply(map({ a: '2' }))).data).toEqual({ a: '2', c: '1' });
  });

  test('refuses a stale write, and keeps a deleted object until its finalizers are gone', async () => {
    const { api } = s.kubernetes;
    const stale = await api.apply(map({ a: '1' }, { finalizers: ['example.com/hold'] }));
    await api.delete(stale);
    await expect(api.request('PUT', pathOf('configmaps', 'one', 'default'), stale)).rejects.toMatchObject({
      code: 409,
    });
    expect((await api.get('configmaps', 'one', 'default')).metadata).toHaveProperty('deletionTimestamp');
    await api.patch(stale, { metadata: { finalizers: null } });
    expect(await api.get('configmaps', 'one', 'default')).toBeUndefined();
  });

  test.each([
    ['an administrator', 200, {}],
    ['a role without an access entry', 401, { role: 'stranger' }],
    ['a role whose access entry has no policy', 403, { role: 'node' }],
    ['a token for another cluster', 401, { cluster: 'prod' }],
    ['a wrong signature', 401, { secretAccessKey: 'wrong' }],
    ['a token that is 16 minutes old', 401, { ageMs: 16 * 60_000 }],
  ])('answers %s with %i', async (_, status, given: any) => {
    const { role = 'admin', cluster = 'dev', secretAccessKey = 'testing', ageMs = 0 } = given;
    const arnOf = (name) => `arn:aws:iam::123456789012:role/${name}`;
    const PolicyArn = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy';
    aws.iamOf().roles[role] = { arn: arnOf(role) };
    aws.at().accessEntries[`${arnOf('admin')}|dev`] = {
      AccessPolicies: [{ PolicyArn, AccessScope: { Type: 'cluster' } }],
    };
    aws.at().accessEntries[`${arnOf('node')}|dev`] = {};

    const date = new Date(world.clock.now - ageMs).toISOString().replace(/[-:]|\.\d+/g, '');
    const host = 'sts.us-west-2.amazonaws.com';
    const path = `/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60&X-Amz-Date=${date}`;
    const signed = aws4.sign(
      { host, path, signQuery: true, headers: { 'x-k8s-aws-id': cluster } },
      { accessKeyId: `123456789012:${role}`, secretAccessKey },
    );
    const authorization = `Bearer k8s-aws-v1.${Buffer.from(`https://${host}${signed.path}`).toString('base64url')}`;
    const url = new URL(pathOf('namespaces'), s.cluster.endpoint);
    expect(await s.kubernetes.serve({ method: 'GET', url, headers: { authorization }, body: '' })).toMatchObject({
      status,
    });
  });
});
