import { run } from '../support/run';

test('the demo creates, updates and deletes the basic example, and with --json prints only the steps', async () => {
  // CDK's template validator adds seconds to each synth, and test/examples already runs it.
  const env = { ...process.env, CDK_VALIDATION: 'false' };
  const { code, stdout, stderr } = await run('npm', ['run', '--silent', 'demo', '--', '--json'], { env });
  expect([code, stderr]).toEqual([0, '']);
  const { steps } = JSON.parse(stdout);
  const tagged = { 'harness.io/dev': 'owned' };
  const each = (objects) => ({
    orchestrators: objects,
    serviceAccounts: objects,
    roleAssignments: objects,
    apiKeys: objects,
    tokens: objects,
  });
  const running = { ok: true, outputs: { HarnessClusterOrchestratorId: 'orch-1' }, harness: each([{}]) };
  expect(steps).toMatchObject([
    {
      action: 'create',
      ...running,
      ec2Tags: { 'subnet-12345678': tagged, 'sg-12345678': tagged, 'ami-12345678': tagged },
    },
    { action: 'update', ...running, ec2Tags: { 'subnet-87654321': tagged } },
    { action: 'delete', ok: true, harness: each([]) },
  ]);
  expect([steps[2].outputs, steps[2].ec2Tags]).toEqual([{}, {}]);
  expect(Object.keys(steps[0].calls)).toEqual(['aws', 'harnessReads', 'harnessWrites']);
  expect(stdout).not.toMatch(/[ps]at\.ACCT/);
});
