import { Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ClusterOrchestrator } from '../infra';
import { send } from './stand-ins/stack/providers';
import { expectWorking, inventory, orchestratorIdOf, tokenOf } from './support/invariants';
import { IDS, SPARE_IDS, useScenario } from './support/scenario';
import { synthApp } from './support/templates';
import { page } from './sweep/faults';

const s = useScenario();
const { world, aws, harness } = s;

/** Synthesizes a host stack with one ClusterOrchestrator for each entry, which maps a construct ID to props. */
async function host(constructs: Record<string, object>) {
  const [template] = await synthApp((app) => {
    const stack = new Stack(app, 'Host');
    const harnessApiKeySecret = Secret.fromSecretNameV2(stack, 'Key', 'harness/api-key');
    const usual = {
      clusterName: 'dev',
      ccmK8sConnectorId: 'dev-ccm',
      harnessApiKeySecret,
      harnessEndpoint: world.urls.harness,
      subnetIds: [IDS[0]],
    };
    for (const [id, props] of Object.entries(constructs)) new ClusterOrchestrator(stack, id, { ...usual, ...props });
  }, world);
  return template;
}

test.each(['dev_ccm', 'dev-ccm'])(
  '1. a cluster that Terraform set up with connector %s is refused by name, and untouched',
  async (connector) => {
    harness.addOrchestrator({
      name: 'dev',
      k8s_connector_id: connector,
      user_config: { cluster_endpoint: s.cluster.endpoint },
    });
    harness.add('serviceAccounts', { identifier: 'dev' });
    harness.add('roleAssignments', {
      identifier: 'generated',
      principal: { identifier: 'dev', type: 'SERVICE_ACCOUNT' },
    });
    harness.add('apiKeys', { identifier: 'dev', parentIdentifier: 'dev' });
    const token = harness.addToken({
      identifier: 'token',
      parentIdentifier: 'dev',
      apiKeyIdentifier: 'dev',
      validTo: world.clock.now + 1e9,
    });
    for (const id of IDS) await aws.setTag(id, 'harness.io/dev', 'owned');
    const before = await inventory(world);

    const { reason } = await s.deploy(world.stack());
    expect(reason).toMatch(/orchestrator "dev" \(orch-1\) already serves this cluster.*import-terraform/);
    expect(await inventory(world)).toEqual(before);
    expect(harness.statusOf(token)).toBe(200);
  },
);

test('2. a second stack, or a renamed construct, for the same cluster leaves the first whole', async () => {
  const stack = world.stack();
  await stack.deploy(await host({ First: {} }));
  const before = await inventory(world);

  expect((await s.deploy(world.stack('second'))).reason).toMatch(
    /harness\/cluster-orchestrator\/dev\/token already exists/,
  );
  expect((await stack.deploy(await host({ Renamed: {} }))).reason).toMatch(/already exists/);
  expect(await inventory(world)).toEqual(before);
  await expectWorking(world, stack, [IDS[0]]);
});

test('3. an update in a Harness outage fails with its id, and its rollback goes on once Harness is back', async () => {
  const stack = await s.deployed();
  const { ref } = stack.ofType('Custom::HarnessCredential')[0];
  const outage = (call) => (call.to === 'harness' ? call.refuse(500) : undefined);
  world.intercept = outage;

  const more = { cluster_subnet_ids: [IDS[0], SPARE_IDS[0]] };
  expect(await s.callsDuring(async () => expect(await s.deploy(stack, more)).toEqual({ ok: true }))).toEqual([]);

  expect((await s.deploy(stack, { ...more, harness_role: '_ccm_admin' })).ok).toBe(false);
  expect(stack.status).toBe('UPDATE_ROLLBACK_FAILED');
  expect(JSON.parse(world.lambda.answers.at(-1)!)).toMatchObject({
    Status: 'FAILED',
    PhysicalResourceId: ref,
    Reason: expect.stringContaining('aws cloudformation continue-update-rollback --stack-name stack'),
  });

  world.intercept = undefined;
  expect(await stack.continueRollback()).toEqual({ ok: true });
  await expectWorking(world, stack, [...IDS, SPARE_IDS[0]]);
});

describe('4. a delete with an id that we never issued overtakes a running create', () => {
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

  test.each(ORDER)('nothing is left, wherever it catches %s', async (type) => {
    let nth = 1;
    while (await overtake(type, nth, false)) nth++;
    expect(nth).toBeGreaterThan(4);
  });

  test("no role binding is left even when the stack's status cannot be read", async () => {
    expect(await overtake('Custom::HarnessCredential', 7, true)).toBe(true);
  });
});

test('5. a 403 for the role assignment rolls back to nothing, and a better key then works', async () => {
  const before = await inventory(world);
  await aws.putSecret(s.keyArn, harness.addKey(['POST /authz/api/roleassignments']));
  const { reason } = await s.deploy(world.stack());
  expect(reason).toMatch(
    /^POST \/authz\/api\/roleassignments returned HTTP 403.*Give the key in the secret harness\/api-key/,
  );
  expect(await inventory(world)).toEqual(before);

  await aws.putSecret(s.keyArn, s.key);
  await expectWorking(world, await s.deployed(), IDS);
});

test.each([
  ['keys and tokens', ['GET /ng/api/apikey', 'POST /ng/api/apikey']],
  [
    'any role assignment',
    [
      'POST /authz/api/roleassignments',
      'POST /authz/api/roleassignments/filter',
      'DELETE /authz/api/roleassignments/:id',
    ],
  ],
  ['a list of role assignments, or tokens', ['POST /authz/api/roleassignments/filter', 'POST /ng/api/token']],
  ['service accounts', ['GET /ng/api/serviceaccount', 'POST /ng/api/serviceaccount']],
  ['orchestrators', ['GET /lw/api/accounts/:account/clusters', 'POST /lw/api/accounts/:account/clusters/orchestrator']],
])('5. a key with no right to %s rolls back to nothing too', async (_, forbidden) => {
  const before = await inventory(world);
  await aws.putSecret(s.keyArn, harness.addKey(forbidden));
  const stack = world.stack();
  expect((await s.deploy(stack)).reason).toMatch(/HTTP 403.*Give the key/);
  expect([stack.status, await inventory(world)]).toEqual(['ROLLBACK_COMPLETE', before]);
});

describe('6. the cleanup after an update still has its permissions', () => {
  test('when a stack drops one of two clusters', async () => {
    await aws.addCluster('prod');
    const stack = world.stack();
    await stack.deploy(await host({ Dev: {} }));
    const before = await inventory(world);
    expect(
      await stack.deploy(await host({ Dev: {}, Prod: { clusterName: 'prod', ccmK8sConnectorId: 'other-ccm' } })),
    ).toEqual({ ok: true });
    expect(harness.state.tokens).toHaveLength(2);

    expect(await stack.deploy(await host({ Dev: {} }))).toEqual({ ok: true });
    expect([stack.abandoned, await inventory(world)]).toEqual([[], before]);
  });

  test("when one update changes the orchestrator and the key's secret", async () => {
    const stack = await s.deployed();
    await aws.putSecret(await aws.createSecret('harness/new-key'), harness.addKey());
    delete harness.state.keys[s.key];
    expect(await s.deploy(stack, { harness_api_key_secret: 'harness/new-key', orchestrator_name: 'dev2' })).toEqual({
      ok: true,
    });
    expect([stack.abandoned, harness.state.orchestrators.map(({ name }) => name)]).toEqual([[], ['dev2']]);
  });
});

test.each(['POST /ng/api/serviceaccount', ''])(
  "7. a gateway's 20 KB page at %p gives a short answer that starts with the call",
  async (name) => {
    const text = '"quoted" \\ 日本語 🙂 \u2028 é\n'.repeat(700);
    expect(Buffer.byteLength(text)).toBeGreaterThan(20_000);
    world.intercept = (call) => (call.to === 'harness' && call.name.startsWith(name) ? page(502, text) : undefined);
    const { reason } = await s.deploy(world.stack());
    expect(reason).toMatch(/^(GET|POST) \/\S+ returned HTTP 502: <html>.*then try again\.$/s);
    expect(Math.max(...world.lambda.answers.map((response) => Buffer.byteLength(response)))).toBeLessThanOrEqual(4096);
  },
);

describe('8. someone has already deleted', () => {
  const MISHAPS = {
    'the service account': () => harness.removeServiceAccount(harness.state.serviceAccounts[0].identifier),
    "the service account's tags": () => (harness.state.serviceAccounts[0].tags = {}),
    'the orchestrator': () => (harness.state.orchestrators = []),
    'the token': () => (harness.state.tokens = []),
    "the token's secret, recoverably": (stack) =>
      aws.deleteSecret(stack.outputs.HarnessCcmTokenSecretArn, { recoverable: true }),
    "the token's secret, for good": (stack) => aws.deleteSecret(stack.outputs.HarnessCcmTokenSecretArn),
  };

  test.each(Object.entries(MISHAPS))('%s: a delete removes the rest', async (_, mishap) => {
    const before = await inventory(world);
    const stack = await s.deployed();
    await mishap(stack);
    expect(await stack.delete()).toEqual({ ok: true });
    expect(await inventory(world)).toEqual(before);
  });

  test.each(Object.entries(MISHAPS))('%s: an update puts back what it can', async (what, mishap) => {
    const before = await inventory(world);
    const stack = await s.deployed();
    const token = await tokenOf(world, stack);
    await mishap(stack);
    expect(await s.deploy(stack, { repair: '1' })).toEqual({ ok: true });

    if (what.endsWith('for good')) expect(world.lambda.logs.join()).toContain('cannot be put back');
    else await expectWorking(world, stack, IDS);
    expect(harness.statusOf(token)).toBe(['the service account', 'the token'].includes(what) ? 401 : 200);
    expect(Object.values<any>(harness.objects).map((all) => all.length)).toEqual([1, 1, 1, 1, 1]);
    expect(Object.values(harness.state.serviceAccounts[0].tags)).toContain(orchestratorIdOf(stack));
    await stack.delete();
    expect(await inventory(world)).toEqual(before);
  });
});

describe('9. with the deploying key revoked, a delete says what remains and how to finish', () => {
  let stack, before, failure;
  beforeEach(async () => {
    before = await inventory(world);
    stack = await s.deployed();
    delete harness.state.keys[s.key];
    failure = await stack.delete();
  });

  test('a new key finishes it', async () => {
    expect(failure.reason).toMatch(
      /HTTP 401.*Put a valid one in the secret harness\/api-key.*What may remain: the Harness orchestrator dev orch-1/,
    );
    await aws.putSecret(s.keyArn, harness.addKey());
    expect(await stack.delete()).toEqual({ ok: true });
    expect(await inventory(world)).toEqual(before);
  });

  test('the command that it names lets the stack go', async () => {
    const named = ({ reason }) => /--retain-resources (\w+)/.exec(reason)![1];
    const second = await stack.delete([named(failure)]);
    expect(second.reason).toContain(`the Harness service account ${harness.state.serviceAccounts[0].identifier}`);
    expect(await stack.delete([named(second)])).toEqual({ ok: true });
    expect(await aws.tags()).toEqual(before.tags);
  });
});

test.each([0, 1])(
  '10. two clusters share a tag key and a subnet, and deleting number %i keeps the other working',
  async (index) => {
    const stem = 'a'.repeat(40);
    const before = await aws.tags();
    const stacks: any[] = [];
    for (const [ending, connector] of [
      ['one', 'dev-ccm'],
      ['two', 'other-ccm'],
    ]) {
      await aws.addCluster(stem + ending);
      stacks.push(await s.deployed({ cluster_name: stem + ending, ccm_k8s_connector_id: connector }, ending));
    }
    await stacks[index].delete();
    await expectWorking(world, stacks[1 - index], IDS, `harness.io/${stem}`);
    await stacks[1 - index].delete();
    expect(await aws.tags()).toEqual(before);
  },
);
