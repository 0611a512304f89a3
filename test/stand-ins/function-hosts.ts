import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT, nativeRequire } from '../support/native';
import type { VirtualClock } from './clock';

export interface Invocation {
  code: string;
  environment: Record<string, string>;
  timeoutMs: number;
  event: object;
  log(text: string): void;
}

/** Runs the real bundle. `invoke` resolves to false if the handler threw or was killed, which makes Lambda retry. */
export interface FunctionHost {
  invoke(invocation: Invocation): Promise<boolean>;
  killAll?(): void;
}

/** Runs each invocation in a new process that has only the function's environment variables, as Lambda does. */
export class ProcessHost implements FunctionHost {
  /** The resource usage of the last invocation. `largest` is that of the invocation that took the most memory. */
  last = { startedAt: 0, peakRssMb: 0, clients: [] as string[] };
  largest = this.last;

  async invoke({ code, environment, timeoutMs, event, log }: Invocation) {
    const folder = mkdtempSync(join(tmpdir(), 'function-'));
    writeFileSync(join(folder, 'index.js'), code);
    const options = { cwd: folder, timeout: timeoutMs, env: { ...environment, NODE_PATH: join(ROOT, 'node_modules') } };
    const startedAt = Date.now();
    return new Promise<boolean>((resolve) => {
      const child = execFile(
        process.execPath,
        [join(__dirname, 'bootstrap.cjs'), String(timeoutMs)],
        options,
        (error, stdout, stderr) => {
          const [output, usage = '{}'] = stderr.split('\0');
          this.last = { startedAt, ...JSON.parse(usage) };
          if (this.last.peakRssMb > this.largest.peakRssMb) this.largest = this.last;
          log(stdout + output);
          rmSync(folder, { recursive: true });
          resolve(!error);
        },
      );
      child.stdin!.end(JSON.stringify(event));
    });
  }
}

const GLOBALS = ['module', 'exports', 'require', 'process', 'setTimeout', 'clearTimeout', 'Date', 'Math'];
const compiled = new Map<string, (...globals: unknown[]) => void>();

/**
 * Runs the bundle in the test's process, with a virtual clock and seeded random numbers. Its calls still go through the
 * real SDK and over loopback.
 */
export class InProcessHost implements FunctionHost {
  private readonly warm = new Map<string, Sandbox[]>();
  private readonly running = new Set<Sandbox>();
  private seed = 1;

  constructor(private readonly clock: VirtualClock) {}

  async invoke({ code, environment, timeoutMs, event, log }: Invocation) {
    // As in Lambda, a warm sandbox is reused only for the code and environment that it started with.
    const key = JSON.stringify([code.length, environment]);
    const idle = this.warm.get(key) ?? [];
    this.warm.set(key, idle);
    const sandbox =
      idle.pop() ?? new Sandbox(code, this.clock, () => (this.seed = (this.seed * 48271) % 2147483647) / 2147483647);
    const end = this.clock.now + timeoutMs;
    const timeout = this.clock.setTimeout(() => sandbox.kill(), timeoutMs);
    this.running.add(sandbox);
    const returned = await sandbox.run(
      environment,
      JSON.parse(JSON.stringify(event)),
      { getRemainingTimeInMillis: () => end - this.clock.now },
      log,
    );
    this.running.delete(sandbox);
    this.clock.clearTimeout(timeout);
    if (!sandbox.isDead) idle.push(sandbox);
    return returned;
  }

  killAll() {
    for (const sandbox of this.running) sandbox.kill();
  }
}

class Sandbox {
  isDead = false;
  kill = () => {};
  private readonly process = Object.create(process, {
    env: { value: {}, writable: true },
    stdout: { value: {}, writable: true },
  });
  private readonly agent = new Agent({ keepAlive: true, timeout: 5000 });
  private readonly module = { exports: {} as any };

  constructor(
    code: string,
    private readonly clock: VirtualClock,
    random: () => number,
  ) {
    if (!compiled.has(code))
      compiled.set(code, nativeRequire('node:vm').runInThisContext(`(function (${GLOBALS}) {${code}\n})`));
    const setTimeout = (run, ms) => clock.setTimeout(() => this.isDead || run(), ms);
    const date = new Proxy(Date, { get: (real, key) => (key === 'now' ? () => clock.now : real[key]) });
    const math = Object.create(Math, { random: { value: random } });
    compiled.get(code)!(
      this.module,
      this.module.exports,
      (id) => this.require(id),
      this.process,
      setTimeout,
      (timer) => clock.clearTimeout(timer),
      date,
      math,
    );
  }

  run(environment, event, context, log) {
    Object.assign(this.process, { env: environment, stdout: { write: (text) => this.isDead || log(text) } });
    return new Promise<boolean>((resolve) => {
      this.kill = () => {
        this.isDead = true;
        resolve(false);
      };
      this.module.exports.handler(event, context).then(
        () => resolve(true),
        (error) => {
          // Lambda logs a thrown error with all of its properties, so the search for leaked secrets must see them too.
          this.process.stdout.write(`${nativeRequire('node:util').inspect(error, { depth: 6 })}\n`);
          resolve(false);
        },
      );
    });
  }

  private startCall() {
    if (this.isDead) throw new Error('The function was killed.');
    return this.clock.startCall();
  }

  private require(id: string) {
    const real = nativeRequire(id);
    if (/^(node:)?https?$/.test(id)) {
      const request = (options, onResponse) => {
        const end = this.startCall();
        const sent = real.request({ ...options, agent: options.agent ?? this.agent }, onResponse);
        let gaveUp = false;
        const destroy = sent.destroy.bind(sent);
        sent.destroy = (error) => ((gaveUp ||= error?.code === 'ERR_CANCELED'), destroy(error));
        return sent.on('close', () => end(gaveUp));
      };
      return { ...real, request };
    }
    if (!id.startsWith('@aws-sdk/client-')) return real;
    const name = Object.keys(real).find((key) => /^[A-Z]\w+Client$/.test(key))!;
    return Object.create(real, { [name]: { value: this.clientClass(real[name]) } });
  }

  /**
   * Subclasses an SDK client to use the function's region, endpoint and credentials. Otherwise the SDK would read them
   * from the test process's environment.
   */
  private clientClass(Client) {
    const environment = () => this.process.env;
    const startCall = () => this.startCall();
    return class extends Client {
      constructor(config) {
        const { AWS_REGION, AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = environment();
        const credentials = { accessKeyId: AWS_ACCESS_KEY_ID, secretAccessKey: AWS_SECRET_ACCESS_KEY };
        super({ ...config, region: config.region ?? AWS_REGION, endpoint: AWS_ENDPOINT_URL, credentials });
      }

      send(command, options) {
        const end = startCall();
        return super.send(command, options).finally(() => end(options.abortSignal.aborted));
      }
    };
  }
}
