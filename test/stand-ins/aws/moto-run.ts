import '../../support/offline';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ROOT, nativeRequire } from '../../support/native';

/**
 * The test files to run on moto. A file cannot be listed if it changes a tag or a cluster directly in the stand-in's
 * state, because moto would not see the change.
 */
const FILES = [
  'lifecycle/harness-behaviours',
  'lifecycle/teardown',
  'tags/shared-tags',
  'terraform/migration',
  'token/daily-run',
  'token/lifetime',
  'token/rotation',
].map((name) => `test/${name}.test.ts`);
/**
 * Jest's default arguments, which any arguments to this script replace. The pattern skips the unusual Harness
 * behaviours, because they make the same AWS calls.
 */
const TESTS = [...FILES, '-t', '^(?!with a Harness where (?!it behaves as usual))'];

// Port 0 lets the system choose a free port. Moto's default AMIs are off, because it reloads them after every reset.
const moto = spawn('moto_server', ['-H', '127.0.0.1', '-p', '0'], {
  env: { ...process.env, MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' },
  stdio: ['ignore', 'ignore', 'pipe'],
});
process.on('exit', () => moto.kill());
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

function motoUrl() {
  return new Promise<string>((resolve, reject) => {
    let log = '';
    moto.stderr.on('data', (chunk) => {
      log = (log + chunk).slice(-4000);
      const [, url] = /Running on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(log) ?? [];
      if (url) resolve(url);
    });
    moto.on('error', () =>
      reject(
        new Error(
          'moto_server is not on the PATH. Install moto with its server, for example: pip install "moto[server]"',
        ),
      ),
    );
    moto.on('close', () => reject(new Error(`moto_server stopped before it listened:\n${log}`)));
  });
}

async function main() {
  const env = { ...process.env, MOTO_URL: await motoUrl() };
  const given = process.argv.slice(2);
  // The tests run one at a time, because each of them resets the shared moto server.
  const args = [nativeRequire.resolve('jest/bin/jest'), '--runInBand', ...(given.length > 0 ? given : TESTS)];
  const jest = spawn(process.execPath, args, { cwd: ROOT, env, stdio: 'inherit' });
  process.on('exit', () => jest.kill());
  const [code] = await once(jest, 'exit');
  process.exit(code ?? 1);
}

main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
