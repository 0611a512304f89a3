import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CDK, CLI, node } from '../support/run';
import { inScratch } from '../support/templates';
import { type Figure, compare, paired, succeeded } from './figure';

const preload = join(__dirname, 'report-memory.cjs');

/** Runs `cdk synth` once. Returns its time, and the peak memory of the app's process, which grows with the config. */
function synth(app: string, config?: string) {
  return inScratch(async (folder) => {
    const file = join(folder, 'memory');
    const args = [
      CDK,
      'synth',
      '--quiet',
      '--output',
      join(folder, 'out'),
      '--app',
      `node -r "${preload}" ${app}`,
      ...(config ? ['-c', `config=${config}`] : []),
    ];
    const start = performance.now();
    const { code, stderr } = await node(args, { env: { ...process.env, MEMORY_FILE: file } });
    succeeded({ ok: code === 0, reason: stderr });
    return { seconds: (performance.now() - start) / 1000, mb: Number(readFileSync(file, 'utf8')) };
  });
}

const ours = (config) => () => synth(`"${CLI}" app`, config);

export async function synthRatio(): Promise<Figure> {
  const runs = await paired(5, ours('examples/basic.yaml'), () => synth(`"${join(__dirname, 'empty-app.cjs')}"`));
  const [value, basic, empty] = compare(runs, ({ seconds }) => seconds);
  return { value, detail: `${basic.toFixed(1)} s, and ${empty.toFixed(1)} s for an empty stack` };
}

export function fleetSynthGrowth(): Promise<Figure> {
  return inScratch(async (folder) => {
    const fleetOf = (count) => {
      const clusters = Array.from({ length: count }, (_, index) => [
        `cluster-${index}`,
        { ccm_k8s_connector_id: `ccm_${index}` },
      ]);
      const file = join(folder, `${count}.json`);
      writeFileSync(
        file,
        JSON.stringify({
          defaults: { harness_api_key_secret: 'harness/api-key' },
          clusters: Object.fromEntries(clusters),
        }),
      );
      return ours(file);
    };
    const runs: any = [[await fleetOf(100)(), await fleetOf(10)()]];
    const [time, slow, fast] = compare<any>(runs, ({ seconds }) => seconds);
    const [memory, large, small] = compare<any>(runs, ({ mb }) => mb);
    return {
      value: Math.max(time, memory),
      detail: `${slow.toFixed(1)} s and ${large.toFixed(0)} MB for 100 clusters, ${fast.toFixed(1)} s and ${small.toFixed(0)} MB for 10`,
    };
  });
}
