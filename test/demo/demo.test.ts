import { run } from '../support/run';

async function demo(...files: string[]) {
  // CDK's template validator adds seconds to each synth, and test/examples already runs it.
  const env = { ...process.env, CDK_VALIDATION: 'false' };
  const { code, stdout, stderr } = await run('npm', ['run', '--silent', 'demo', '--', '--json', ...files], { env });
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout).not.toMatch(/[ps]at\.ACCT/);
  return JSON.parse(stdout).steps;
}

const each = (objects) => ({
  orchestrators: objects,
  serviceAccounts: objects,
  roleAssignments: objects,
  apiKeys: objects,
  tokens: objects,
});
const NOT_INSTALLED = { harness: { connectors: [], delegateTokens: [] }, kubernetes: { releases: [], nodePools: [] } };

test('by default the demo installs into a bare cluster, updates it, and removes everything', async () => {
  const steps = await demo();
  const running = { ok: true, harness: { ...each([{}]), connectors: [{}, {}], delegateTokens: [{}] } };
  const releases = [
    { status: 'deployed', revision: 1 },
    { status: 'deployed', revision: 1 },
  ];
  expect(steps).toMatchObject([
    { action: 'create', ...running, kubernetes: { releases, nodePools: ['default'] } },
    { action: 'update', ...running, kubernetes: { releases, nodePools: ['batch', 'default'] } },
    { action: 'delete', ok: true, ...NOT_INSTALLED },
  ]);
  expect([steps[2].outputs, steps[2].ec2Tags, steps[2].harness]).toMatchObject([{}, {}, each([])]);
});

test('it deploys the files that it is given, and with --json prints only the steps', async () => {
  const steps = await demo('examples/basic.yaml');
  const tagged = { 'harness.io/dev': 'owned' };
  expect(steps).toMatchObject([
    {
      action: 'create',
      ok: true,
      outputs: { HarnessClusterOrchestratorId: 'orch-1' },
      harness: each([{}]),
      ec2Tags: { 'subnet-12345678': tagged, 'sg-12345678': tagged, 'ami-12345678': tagged },
    },
    { action: 'delete', ok: true, harness: each([]) },
  ]);
  expect(steps[0]).toMatchObject(NOT_INSTALLED);
  expect([steps[1].outputs, steps[1].ec2Tags]).toEqual([{}, {}]);
  expect(Object.keys(steps[0].calls)).toEqual(['aws', 'harnessReads', 'harnessWrites']);
});
