import { pick } from 'es-toolkit';
import type { Stack } from '../stand-ins/stack/stack';
import { expectNoLeak, inventory } from '../support/invariants';
import { IDS, SPARE_IDS, useScenario } from '../support/scenario';
import { FAULTS, inject } from './faults';
import { replayRepeats } from './replay';

export interface Operation<Outcome> {
  /** Brings the stack to where the operation starts. */
  prepare(stack: Stack): Promise<unknown>;
  run(stack: Stack): Promise<Outcome>;
  /**
   * Checks the state that the operation left. If the operation failed, repeats it without the fault and checks again.
   */
  check(stack: Stack, outcome: Outcome): Promise<Stack | void>;
}

export const s = useScenario();
const { world, aws, harness } = s;

/** Adds objects and tags that belong to someone else, with names that a careless delete would match. */
async function addBystanders() {
  harness.addConnector('neighbour-ccm');
  harness.addOrchestrator({
    name: 'dev',
    k8s_connector_id: 'neighbour_ccm',
    user_config: { cluster_endpoint: 'https://neighbour.example' },
  });
  harness.add('serviceAccounts', { identifier: 'dev', name: 'dev', tags: {} });
  harness.add('roleAssignments', {
    identifier: 'theirs',
    roleIdentifier: '_account_admin',
    principal: { identifier: 'dev', type: 'SERVICE_ACCOUNT' },
  });
  harness.add('apiKeys', { identifier: 'dev', parentIdentifier: 'dev' });
  harness.addToken({
    identifier: 'token',
    parentIdentifier: 'dev',
    apiKeyIdentifier: 'dev',
    validTo: Number.MAX_SAFE_INTEGER,
  });
  await aws.setTag(IDS[1], 'harness.io/dev', 'owned');
  await aws.setTag(IDS[2], 'harness.io/dev', 'owned');
  await aws.setTag(IDS[2], 'harness-orchestrator/dev/0123456789abcdef', 'added');
  await aws.setTag(SPARE_IDS[0], 'team', 'platform');
}

function snapshot(stack: Stack) {
  const saved = JSON.stringify([aws.state, harness.state]);
  const [resources, outputs] = [{ ...stack.resources }, stack.outputs];
  const { now } = world.clock;
  return () => {
    [aws.state, harness.state] = JSON.parse(saved);
    Object.assign(stack, { resources: { ...resources }, outputs, abandoned: [] });
    Object.assign(world.clock, { now });
    Object.assign(world, { calls: [], intercept: undefined });
    world.lambda.reset();
  };
}

/**
 * Expects that the function ran twice for an event, and that both runs told CloudFormation the same. CloudFormation may
 * act on either response. Their reasons may differ, because a reason lists the warnings of its own run.
 */
function expectHandledTwice(event) {
  const { invocations, answers } = world.lambda;
  expect({ invocations: invocations.filter((one) => one === event).length }).toEqual({ invocations: 2 });
  // Rotation steps and the daily run do not come from CloudFormation, so they send no response.
  if (!event.ResponseURL) return;
  const responses = answers
    .map((body) => JSON.parse(body))
    .filter(({ RequestId }) => RequestId === event.RequestId)
    .map((response) => pick(response, ['Status', 'PhysicalResourceId', 'Data']));
  expect(responses).toEqual([responses[0], responses[0]]);
}

/** One run of a sweep. `start` arms the fault, and returns a function that afterwards checks that it took effect. */
type Run = [where: string, start: () => () => void];

afterEach(() => Reflect.deleteProperty(world.lambda, 'deliver'));

/**
 * Runs an operation once for each fault at each of its calls, and once for each event delivered twice. The calls and
 * events are taken from a run without faults, so a call that is added to the product is covered automatically.
 */
export function sweep<Outcome>(title: string, operation: Operation<Outcome>) {
  async function each(runsOf: (event: number, calls: string[]) => Run[]) {
    await addBystanders();
    const untouched = await inventory(world);
    const stack = world.stack();
    await operation.prepare(stack);
    const restore = snapshot(stack);
    const replay = replayRepeats(world);
    restore();
    await operation.run(stack);
    const runs = replay.callsByEvent.flatMap((calls, event) =>
      runsOf(event, calls).map((run) => [event, ...run] as const),
    );
    expect(runs.length).toBeGreaterThan(0);

    const deletedCleanly = new Set<string>();
    for (const [event, where, start] of runs) {
      try {
        restore();
        replay.faultyEvent = event;
        const expectFaultHappened = start();
        const outcome = await operation.run(stack);
        world.intercept = undefined;
        world.lambda.delivery = () => 'once';
        expectFaultHappened();
        expect(world.lambda.logs.join()).not.toContain('Unexpected failure');
        const last = (await operation.check(stack, outcome)) ?? stack;

        // Most runs end in the same state, so the delete is tested only once for each distinct state.
        const state = JSON.stringify([await inventory(world), last.status]).replace(
          /_[0-9a-f]{8}"|"(validTo|created_at)":[^,}]+/g,
          '',
        );
        if (!deletedCleanly.has(state)) {
          expect(await last.delete()).toEqual({ ok: true });
          expect(await inventory(world)).toEqual(untouched);
          deletedCleanly.add(state);
        }
        expectNoLeak(world, outcome);
        expect(world.bugs).toEqual([]);
      } catch (error: any) {
        throw new Error(
          `In event #${event + 1}, at ${where}: ${error.message}\n${world.lambda.answers.filter((response) => response.includes('FAILED')).join('\n')}`,
          { cause: error },
        );
      }
    }
    if (process.env.SWEEP_COUNTS) process.stderr.write(`sweep ${title}: ${runs.length}\n`);
  }

  describe(title, () => {
    test.each(Object.entries(FAULTS))('survives %s at each call', (_, fault) =>
      each((event, calls) =>
        calls
          .map((name, index) => [name, calls.slice(0, index + 1).filter((earlier) => earlier === name).length] as const)
          // If every attempt to send the response fails, no implementation could respond, so that case is skipped.
          .filter(([name]) => !(fault.lasts && name === 'answer'))
          .map(([name, nth]) => [
            `${name} #${nth}`,
            () => {
              const wasReached = inject(world, { event, name, nth }, fault);
              return () => expect(wasReached()).toBe(true);
            },
          ]),
      ),
    );

    test.each(['twice in turn', 'twice at once'] as const)('survives each event delivered %s', (delivery) =>
      each((event) => {
        const start = () => {
          world.lambda.delivery = () => (world.lambda.events.length === event + 1 ? delivery : 'once');
          return () => expectHandledTwice(world.lambda.events[event]);
        };
        return [['its delivery', start]];
      }),
    );
  });
}
