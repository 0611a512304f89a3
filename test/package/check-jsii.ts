import { pick } from 'es-toolkit';
import assert from 'node:assert/strict';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/native';
import { main, must, step } from './steps';

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** Compiles a copy of the sources, because jsii writes its output beside them and needs its own package.json. */
async function compile(folder: string) {
  for (const source of ['infra', 'core']) cpSync(join(ROOT, source), join(folder, source), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const manifest = readJson(ROOT, 'package.json');
  const files = {
    'package.json': {
      ...pick(manifest, ['name', 'version', 'description', 'license', 'peerDependencies']),
      author: { name: manifest.name },
      repository: { url: 'https://example.com/unpublished.git' },
      main: 'lib/infra/index.js',
      types: 'lib/infra/index.d.ts',
      jsii: { outdir: 'out', targets: {}, tsconfig: 'tsconfig.json', validateTsconfig: 'minimal' },
    },
    'tsconfig.json': {
      compilerOptions: {
        ...pick(readJson(ROOT, 'tsconfig.json').compilerOptions, ['target', 'types', 'strict', 'skipLibCheck']),
        lib: ['es2023'],
        module: 'node20',
        declaration: true,
        rootDir: '.',
        outDir: 'lib',
      },
      include: ['infra/index.ts'],
    },
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content));

  const jsii = join(ROOT, 'node_modules', 'jsii', 'bin', 'jsii');
  // The silenced warnings are about the temporary package.json and its missing README, not about the API.
  await must(folder, process.execPath, jsii, '--fail-on-warnings', '--silence-warnings', 'JSII3', 'JSII6');
  const { types } = readJson(folder, '.jsii');
  for (const name of ['ClusterOrchestrator', 'ClusterOrchestratorProduct', 'ClusterOrchestratorLaunchRole'])
    assert.equal(types[`${manifest.name}.${name}`]?.kind, 'class', `jsii did not export ${name}`);
}

main(async () => {
  const folder = mkdtempSync(join(tmpdir(), 'orchestrator-jsii-'));
  await step('jsii compiles the public API', () => compile(folder)).finally(() => rmSync(folder, { recursive: true }));
});
