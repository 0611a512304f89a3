import { HOME } from '../stand-ins/aws/aws';
import { useInstallScenario } from '../support/install-scenario';
import { CLI, node } from '../support/run';

const s = useInstallScenario();
const OPERATOR = 'cluster-orch-operator';

test('the fix for a stopped heartbeat brings back a component that was deleted', async () => {
  const stack = await s.deployed();
  const { api } = s.kubernetes;
  const operator = async () => (await api.list('deployments')).find(({ metadata }) => metadata.name === OPERATOR);
  await api.delete(await operator());
  expect(await operator()).toBeUndefined();
  const last = {
    service: 'operator',
    status: 'success',
    last_heart_beat_received_at: '2025-02-28T20:07:13Z',
  };
  s.harness.state.orchestrators[0].health = { raw_json: [last] };

  const { stdout } = await node([CLI, 'status', '--cluster', 'dev'], { env: s.world.environment(HOME) });
  expect(stdout).toMatch(/heartbeat +drifted +operator: stopped.* days ago\n +Fix: .*the option "repair"/);
  expect(await s.deploy(stack, { repair: 'today' })).toEqual({ ok: true });
  expect(await operator()).toMatchObject({ status: { availableReplicas: 1 } });
});
