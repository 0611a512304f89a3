import { useInstallScenario } from '../support/install-scenario';
import { tokenOf } from '../support/invariants';

const s = useInstallScenario('real');

test('in a process of its own, the function downloads Helm and runs it as a real child process', async () => {
  const stack = await s.deployed();
  const token = await tokenOf(s.world, stack);
  expect(await s.kubernetes.runningPods()).toMatchObject([{ token }, { token }, { token }]);
  expect(s.world.calls.filter(({ to }) => ['download', 'helm'].includes(to)).map(({ name }) => name)).toEqual([
    'GET /helm.tar.gz',
    'GET /files/helm.tar.gz',
    'helm upgrade',
    'helm upgrade: apply',
  ]);
});
