import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { devDependencies, name, peerDependencies } from '../../package.json';
import { World } from '../stand-ins/world';
import { ROOT } from '../support/native';
import { main, must, step } from './steps';

const SUBNET = 'subnet-11111111';
/** The synth is strict, and this small deployment tags only a subnet and points at the Harness stand-in. */
const WAIVED = JSON.stringify(['security-groups', 'amis', 'harness-host']);
const SHIPPED = [
  'LICENSE',
  'dist/index.js',
  'dist/types/infra/index.d.ts',
  'dist/function/index.js',
  'dist/inline-function.js',
  'dist/cli.mjs',
  'dist/cluster-orchestrator.template.json',
  'dist/config.schema.json',
];

const appSource = (endpoint: string) => `import { App, Stack, aws_secretsmanager as secrets } from 'aws-cdk-lib';
import { ClusterOrchestrator } from '${name}';
const stack = new Stack(new App(), 'App');
new ClusterOrchestrator(stack, 'Orchestrator', {
  clusterName: 'dev',
  ccmK8sConnectorId: 'dev-ccm',
  harnessApiKeySecret: secrets.Secret.fromSecretNameV2(stack, 'Key', 'harness/api-key'),
  harnessEndpoint: '${endpoint}',
  subnetIds: ['${SUBNET}'],
  ignoreChecks: ${WAIVED},
});
`;

const configSource = (endpoint: string) => `stack_name: App
cluster_name: dev
ccm_k8s_connector_id: dev-ccm
harness_api_key_secret: harness/api-key
harness_endpoint: ${endpoint}
cluster_subnet_ids: [${SUBNET}]
ignore_checks: ${WAIVED}
`;

/** Commits the working tree to a new repository, so that the check covers uncommitted changes. Returns its URL. */
async function repositoryIn(folder: string) {
  const files = await must(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0'))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  await must(folder, 'git', 'init');
  await must(folder, 'git', 'add', '.');
  await must(folder, 'git', '-c', 'user.name=check', '-c', 'user.email=check@example.com', 'commit', '-m', 'Check');
  return `git+${pathToFileURL(folder)}`;
}

async function pack(folder: string) {
  const [{ filename, files }] = JSON.parse(await must(ROOT, 'npm', 'pack', '--json', '--pack-destination', folder));
  const paths: string[] = files.map(({ path }) => path);
  const missing = SHIPPED.filter((path) => !paths.includes(path));
  const tests = paths.filter((path) => /(^|\/)test\/|\.test\./.test(path));
  assert.deepEqual({ missing, tests }, { missing: [], tests: [] });
  return join(folder, filename);
}

/** Creates the synthesized stack on the stand-ins, with the function code that the synth staged, and deletes it. */
async function deploy(world: World, assembly: string) {
  const { aws, harness } = world;
  await world.reset();
  for (const key of Object.keys(world.artifacts)) delete world.artifacts[key];
  await aws.addCluster('dev');
  await aws.addResources([SUBNET]);
  await aws.putSecret(await aws.createSecret('harness/api-key'), harness.addKey());
  harness.addConnector('dev-ccm');
  world.publishAssets(assembly);

  const stack = world.stack();
  const template = JSON.parse(readFileSync(join(assembly, 'App.template.json'), 'utf8'));
  assert.deepEqual(await stack.deploy(template), { ok: true });
  assert.equal(harness.statusOf((await aws.secretValue(stack.ofType('AWS::SecretsManager::Secret')[0].ref))!), 200);
  assert.equal(harness.objects.orchestrators.length, 1);
  assert.equal((await aws.tags())[SUBNET]['harness.io/dev'], 'owned');
  assert.deepEqual(await stack.delete(), { ok: true });
  assert.deepEqual([Object.values(harness.objects).flat(), await aws.tags(), world.bugs], [[], {}, []]);
}

async function use(world: World, folder: string, source: string, peers: Record<string, string>, appFile: string) {
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  writeFileSync(join(folder, appFile), appSource(world.urls.harness));
  writeFileSync(join(folder, 'dev.yaml'), configSource(world.urls.harness));
  const tools = ['aws-cdk', 'typescript', '@types/node'].map((tool) => `${tool}@${devDependencies[tool]}`);
  const wanted = Object.keys(peerDependencies).map((peer) => `${peer}@${peers[peer]}`);
  const synth = async (output: string, app: string, ...more: string[]) => {
    await must(folder, 'npx', '--no', '--', 'cdk', 'synth', '--strict', '--output', output, '--app', app, ...more);
    await deploy(world, join(folder, output));
  };

  await step(`  installs with ${wanted.join(' and ')}`, () =>
    must(folder, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source, ...wanted, ...tools),
  );
  await step(`  ${appFile} type-checks`, () =>
    must(folder, 'npx', '--no', '--', 'tsc', '--strict', '--module', 'node20', '--types', 'node', appFile),
  );
  await step('  the app synthesizes and deploys', () => synth('app.out', `node ${appFile.replace(/ts$/, 'js')}`));
  await step('  a config file synthesizes and deploys', () =>
    synth('config.out', 'npx --no harness-orchestrator app', '-c', 'config=dev.yaml'),
  );
}

main(async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'orchestrator-package-'));
  const world = await new World('real').start();
  try {
    const tarball = await step('npm pack has the bundle, types, template and schema, and no tests', () =>
      pack(scratch),
    );
    const lowest = Object.fromEntries(Object.entries(peerDependencies).map(([peer, range]) => [peer, range.slice(1)]));
    console.log('From the tarball, as CommonJS:');
    await use(world, join(scratch, 'from-tarball'), tarball, lowest, 'app.cts');
    console.log('From a git URL, as an ES module:');
    await use(world, join(scratch, 'from-git'), await repositoryIn(join(scratch, 'git')), devDependencies, 'app.mts');
  } finally {
    world.close();
    rmSync(scratch, { recursive: true });
  }
});
