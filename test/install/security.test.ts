import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { helmArchiveOf } from '../stand-ins/helm/archive';
import { failure } from '../stand-ins/kubernetes/status';
import { refusalOf } from '../support/config';
import { tokenOf } from '../support/invariants';
import { OK, aws, expectRunning, refused, s, world } from './helpers';

const helmCalls = () => world.calls.filter(({ to }) => to === 'helm');
const admins = () =>
  Object.values<any>(aws.at().accessEntries).flatMap(({ PrincipalArn, AccessPolicies }) =>
    AccessPolicies ? [PrincipalArn] : [],
  );

test.each(['deploy', 'deployStandalone'] as const)(
  'the function is a cluster admin, and may create add-ons, only while a switch needs that (%s)',
  async (deploy) => {
    const stack = world.stack();
    const mayCreateAddons = () => JSON.stringify([aws.iamOf().roles, aws.iamOf().policies]).includes('eks:CreateAddon');
    const after = async (switches) => {
      expect([await s[deploy](stack, { install_chart: false, ...switches }), stack.abandoned]).toEqual([OK, []]);
      return [admins(), mayCreateAddons()];
    };
    expect(await after({})).toEqual([[], false]);
    const role = stack.ofType('AWS::Lambda::Function')[0].properties.Role;
    expect(await after({ prepare_cluster: true })).toEqual([[role], true]);
    expect(await after({ install_chart: true })).toEqual([[role], false]);
    expect(await after({})).toEqual([[], false]);
  },
);

describe('the download of Helm', () => {
  test('is never run if the executable has another digest', async () => {
    const body = await helmArchiveOf('#!/usr/bin/env node\n');
    world.intercept = ({ to }) => (to === 'download' ? { status: 200, body } : undefined);
    expect(await s.deploy(world.stack())).toEqual(refused(/helm_sha256: .* so it was not run/));
    expect([helmCalls(), await s.kubernetes.releases()]).toEqual([[], []]);
  });

  test('does not follow a redirect that leaves HTTPS', async () => {
    const location = s.config().helm_url.replace('http:', 'ftp:');
    world.intercept = ({ to }) => (to === 'download' ? { status: 302, headers: { location } } : undefined);
    expect(await s.deploy(world.stack())).toEqual(refused(/Helm could not be downloaded .* not HTTPS/));
    expect(world.calls.filter(({ to }) => to === 'download')).toHaveLength(1);
  });

  test.each(['helm_url', 'chart_repository', 'delegate_chart_repository'])(
    '%s must use HTTPS, except on loopback',
    async (key) => {
      const changes = { [key]: 'http://mirror.invalid/files' };
      expect(await refusalOf(s.config(changes))).toMatch(new RegExp(`${key}.*https://`));
    },
  );
});

test('the download, the calls to the cluster and Helm all use the proxy', async () => {
  const tunnelled = new Set<string>();
  const proxy = createServer().on('connect', ({ url }, client) => {
    tunnelled.add(url!);
    const server = connect(Number(url!.split(':')[1]), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    client
      .on('error', () => server.destroy())
      .pipe(server)
      .on('error', () => client.destroy())
      .pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  try {
    const https_proxy = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    await expectRunning(await s.deployed({ https_proxy, no_proxy: ['internal.example'] }));
    expect([...tunnelled]).toEqual(
      expect.arrayContaining([s.config().helm_url, s.cluster.endpoint].map((url) => new URL(url).host)),
    );
    expect(JSON.parse(helmCalls()[0].request.body).env).toMatchObject({
      HTTPS_PROXY: https_proxy,
      NO_PROXY: 'internal.example',
    });
  } finally {
    proxy.close();
  }
});

test("Helm's output is redacted, even when it quotes the token, the token in base64 and the bearer token", async () => {
  const stack = await s.deployed();
  const token = await tokenOf(world, stack);
  world.intercept = ({ name, request }) => {
    if (name !== 'helm upgrade: apply') return undefined;
    return failure(
      422,
      `a webhook refused ${token}, ${btoa(token)} and ${JSON.parse(request.body).env.HELM_KUBETOKEN}`,
    );
  };
  const outcome = await s.deploy(stack, { chart_version: '0.5.1' });
  expect(outcome).toEqual(refused(/helm upgrade .* failed: .*a webhook refused/));
  expect(outcome.reason).not.toMatch(new RegExp(`${token.slice(-12)}|${btoa(token).slice(-24, -4)}|aHR0cHM6`));
  expect(stack.status).toBe('UPDATE_ROLLBACK_COMPLETE');
  await expectRunning(stack);
});

describe.each(['chart_values', 'delegate_values'])('%s', (key) => {
  test.each([
    ['an API key', () => ({ extra: [s.key] })],
    ["the orchestrator's token", () => ({ harness: { ccm: { secret: { token: 'anything' } } } })],
    ["the delegate's token", () => ({ delegateToken: 'anything' })],
    ['a dynamic reference', () => ({ extra: '{{resolve:secretsmanager:harness/api-key}}' })],
  ])('cannot hold %s in a config file', async (_, values) => {
    const message = await refusalOf(s.config({ [key]: values() }));
    expect(message).toMatch(new RegExp(`${key}.*(key|token)`));
    expect(message).not.toContain(s.key);
  });

  test('cannot hold a key or a token in the stand-alone template', async () => {
    await expect(s.deployStandalone(world.stack(), { [key]: { extra: s.key } })).rejects.toThrow(
      'failed to satisfy constraint',
    );
    const outcome = await s.deployStandalone(world.stack(), { [key]: { delegateToken: 'anything' } });
    expect([outcome, helmCalls()]).toEqual([refused(new RegExp(`${key}: this holds`)), []]);
  });
});
