import { send } from '../stand-ins/stack/providers';
import { inventory } from '../support/invariants';
import { useScenario } from '../support/scenario';

const s = useScenario();
const { world, harness } = s;

describe('a delete with an id that we never issued overtakes a running create', () => {
  const ORDER = ['Custom::HarnessOrchestrator', 'Custom::HarnessCredential', 'Custom::HarnessEc2Tags'];

  /**
   * Pauses the create of `type` at its `nth` call. Meanwhile it sends the deletes of a rollback, for that resource and
   * those that it depends on. Returns false if the create made fewer than `nth` calls.
   */
  async function overtake(type, nth, hidesStatus) {
    await s.reset();
    const before = await inventory(world);
    const stack = world.stack();
    const creates = () => world.lambda.events.filter(({ RequestType }) => RequestType === 'Create');
    let calls = 0;
    world.intercept = async (call) => {
      if (hidesStatus && call.name === 'cloudformation:DescribeStackResource') return call.refuse(403);
      const isItsOwn = world.lambda.events.at(-1) === creates().at(-1) && creates().at(-1).ResourceType === type;
      if (!isItsOwn || call.name === 'answer' || ++calls !== nth) return undefined;
      const release = world.clock.hold();
      for (const event of ORDER.slice(ORDER.indexOf(type)).flatMap((one) =>
        creates().filter(({ ResourceType }) => ResourceType === one),
      )) {
        const id = event.LogicalResourceId;
        stack.report(id, event.ResourceType, 'DELETE_IN_PROGRESS');
        const PhysicalResourceId = stack.resources[id]?.ref ?? `stack-${id}-1A2B3C`;
        await send(
          stack,
          'Delete',
          id,
          { type: event.ResourceType, properties: event.ResourceProperties },
          { PhysicalResourceId },
        );
      }
      release();
      return undefined;
    };
    // Stop the stack runner when the create ends. It would continue or send a second delete, unlike CloudFormation.
    const stop = new Error('stop');
    stack.options.onEvent = (_, reported, status) => {
      if (reported === type && /CREATE_(COMPLETE|FAILED)/.test(status)) throw stop;
    };
    await expect(s.deploy(stack)).rejects.toBe(stop);
    const after = await inventory(world);
    if (calls >= nth)
      expect([harness.objects, after.tags]).toEqual([
        expect.objectContaining({
          orchestrators: [],
          serviceAccounts: [],
          roleAssignments: [],
          apiKeys: [],
          tokens: [],
        }),
        before.tags,
      ]);
    return calls >= nth;
  }

  test.each(ORDER)('nothing is left, at whichever call it overtakes %s', async (type) => {
    let nth = 1;
    while (await overtake(type, nth, false)) nth++;
    expect(nth).toBeGreaterThan(4);
  });

  test("no role binding is left even when the stack's status cannot be read", async () => {
    expect(await overtake('Custom::HarnessCredential', 7, true)).toBe(true);
  });
});
