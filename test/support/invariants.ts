import { SIGNATURE } from '../stand-ins/lambda';
import type { Stack } from '../stand-ins/stack/stack';
import type { World } from '../stand-ins/world';

/**
 * Fails if a key, a token or the response URL's signature appears anywhere that a user could read it, such as logs,
 * responses, properties or tags. It also fails if an API key header was sent to anything but Harness.
 */
export function expectNoLeak(world: World, ...more: unknown[]) {
  const { logs, answers, events } = world.lambda;
  const properties = events.map(({ ResourceProperties }) => ResourceProperties);
  const regions = Object.values<any>(world.aws.state.regions).map(({ parameters, tags }) => [parameters, tags]);
  const visible = JSON.stringify([logs, answers, properties, regions, world.harness.objects, more]);
  const secrets = [...Object.keys(world.harness.state.keys), ...Object.keys(world.harness.state.values)].map((value) =>
    value.split('.').at(-1)!,
  );
  expect([...secrets, SIGNATURE.split('=')[1]].filter((secret) => visible.includes(secret))).toEqual([]);

  const astray = world.calls.filter(({ to, request }) => to !== 'harness' && request.headers['x-api-key']);
  expect(astray.map(({ name }) => name)).toEqual([]);
}

/**
 * Lists everything in AWS and Harness that a deployment could create or damage. The Spot service-linked role is left
 * out, because a delete keeps it by design.
 */
export async function inventory(world: World) {
  const { regions, accounts } = world.aws.state;
  const names = (owners, table) => Object.values<any>(owners).flatMap((owner) => Object.keys(owner[table]));
  const places = Object.keys(regions).map((key) => ({ account: key.split('/')[0], region: key.split('/')[1] }));
  return {
    ...world.harness.objects,
    paused: world.harness.state.orchestrators.filter(({ id }) => world.harness.state.disabled[id]).map(({ id }) => id),
    tags: Object.assign({}, ...(await Promise.all(places.map((place) => world.aws.tags(place))))),
    roles: names(accounts, 'roles').filter((name) => name !== 'AWSServiceRoleForEC2Spot'),
    ...Object.fromEntries(['profiles', 'policies'].map((table) => [table, names(accounts, table)])),
    ...Object.fromEntries(
      ['secrets', 'parameters', 'functions', 'accessEntries', 'associations'].map((table) => [
        table,
        names(regions, table),
      ]),
    ),
  };
}

export async function tokenOf(world: World, stack: Stack) {
  return (await world.aws.secretValue(stack.ofType('AWS::SecretsManager::Secret')[0].ref))!;
}

export function orchestratorIdOf(stack: Stack): string {
  return stack.ofType('Custom::HarnessOrchestrator')[0].attributes.OrchestratorId;
}

/** Expects what a cluster needs: a working token, its orchestrator, and the discovery tag on exactly these IDs. */
export async function expectWorking(world: World, stack: Stack, ids: string[], tagKey = 'harness.io/dev') {
  expect(world.harness.statusOf(await tokenOf(world, stack))).toBe(200);
  expect(world.harness.state.orchestrators.map(({ id }) => id)).toContain(orchestratorIdOf(stack));
  const tagged = Object.entries(await world.aws.tags(stack.place)).filter(([, tags]) => tags[tagKey] === 'owned');
  expect(tagged.map(([id]) => id).sort()).toEqual(ids.toSorted());
}
