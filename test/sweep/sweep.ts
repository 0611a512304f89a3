import { pick } from 'es-toolkit';
import type { Stack } from '../stand-ins/stack/stack';
import type { World } from '../stand-ins/world';
import { expectNoLeak, inventory } from '../support/invariants';
import { IDS, SPARE_IDS } from '../support/scenario';
import { FAULTS, type Fault, type Site, inject } from './faults';
import { replayRepeats } from './replay';

export interface Operation<Outcome> {
  /** Limits the faults to some events, when another sweep covers the rest. */
  covers?(event: any): boolean;
  /** For a slow operation. Each call then gets one kind of fault, in turn, unless `SWEEP_ALL` is set. */
  isSampled?: boolean;
  /** Brings the stack to where the operation starts. */
  prepare(stack: Stack): Promise<unknown>;
  run(stack: Stack): Promise<Outcome>;
  /**
   * Checks the state that the operation left. If the operation failed, repeats it without the fault and checks again.
   */
  check(stack: Stack, outcome: Outcome): Promise<Stack | void>;
}

/** Adds objects and tags that belong to someone else, with names that a careless delete would match. */
async function addBystanders({ aws, harness }: World) {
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

function snapshot(world: World, stack: Stack) {
  const { aws, harness } = world;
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
function expectHandledTwice(world: World, event) {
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

/** Where a fault can strike in one event. `most` caps the repeats of a call, as a poll's length varies with its jitter. */
function faultSites(event: number, calls: string[], most: number): Site[] {
  return calls
    .map((name, index) => ({ event, name, nth: calls.slice(0, index + 1).filter((one) => one === name).length }))
    .filter(({ nth }) => nth <= most);
}

function faultRun(world: World, site: Site, [title, fault]: [string, Fault]): Run[] {
  // If every attempt to send the response fails, no implementation could respond, so that case is skipped.
  if (fault.lasts && site.name === 'answer') return [];
  const start = () => {
    const wasReached = inject(world, site, fault);
    return () => expect(wasReached()).toBe(true);
  };
  return [[`${site.name} #${site.nth} with ${title}`, start]];
}

/**
 * Runs an operation once for each fault at each of its calls, and once for each event delivered twice. The calls and
 * events are taken from a run without faults, so a call that is added to the product is covered automatically.
 */
export function sweep<Outcome>(world: World, title: string, operation: Operation<Outcome>) {
  async function each(runsOf: (event: number, calls: string[]) => Run[]) {
    await addBystanders(world);
    const untouched = await inventory(world);
    const stack = world.stack();
    await operation.prepare(stack);
    const restore = snapshot(world, stack);
    const replay = replayRepeats(world);
    restore();
    await operation.run(stack);
    const runs = replay.callsByEvent.flatMap((calls, event) =>
      (operation.covers?.(world.lambda.events[event]) === false ? [] : runsOf(event, calls)).map(
        (run) => [event, ...run] as const,
      ),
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
    afterEach(() => Reflect.deleteProperty(world.lambda, 'deliver'));

    if (operation.isSampled && !process.env.SWEEP_ALL) {
      const faults = Object.entries(FAULTS);
      let turn = 0;
      test('survives a fault at each call', () =>
        each((event, calls) =>
          faultSites(event, calls, 1).flatMap((site) => faultRun(world, site, faults[turn++ % faults.length])),
        ));
    } else {
      test.each(Object.entries(FAULTS))('survives %s at each call', (...fault) =>
        each((event, calls) =>
          faultSites(event, calls, operation.isSampled ? 3 : Infinity).flatMap((site) => faultRun(world, site, fault)),
        ),
      );
    }

    test.each(['twice in turn', 'twice at once'] as const)('survives each event delivered %s', (delivery) =>
      each((event) => {
        const start = () => {
          world.lambda.delivery = () => (world.lambda.events.length === event + 1 ? delivery : 'once');
          return () => expectHandledTwice(world, world.lambda.events[event]);
        };
        return [['its delivery', start]];
      }),
    );
  });
}
