import '../../support/offline';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { ROOT, nativeRequire } from '../../support/native';

/** A test that changes a tag or a cluster straight in the stand-in's tables cannot run here, as moto would not see it. */
const FILES = [
  'lifecycle/harness-behaviours',
  'lifecycle/teardown',
  'tags/shared-tags',
  'terraform/migration',
  'token/daily-run',
].map((name) => `test/${name}.test.ts`);
/** Harness's other behaviours change no AWS call. Arguments to the script replace all of these. */
const TESTS = [...FILES, '-t', '^(?!with a Harness where (?!it behaves as usual))'];

// Port 0 lets the system choose. Moto's own AMIs would be loaded again after every reset.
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
  // In band, because each test resets the one server.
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
