import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Aws, HOME } from './aws/aws';
import { type Clock, VirtualClock, realClock } from './clock';
import { InProcessHost, ProcessHost } from './function-hosts';
import { Harness } from './harness/harness';
import { Kubernetes } from './kubernetes/kubernetes';
import { Lambda } from './lambda';
import { type Call, type Reply, listen } from './server';
import { Stack, type StackOptions } from './stack/stack';

/** The stand-ins for AWS, Harness, Kubernetes and Lambda. They listen on loopback and share one clock. */
export class World {
  readonly clock: Clock;
  readonly harness: Harness;
  readonly lambda: Lambda;
  readonly kubernetes = new Kubernetes(this);
  readonly urls = { aws: '', harness: '', answers: '' };
  /** What a deploy would have uploaded: function code by S3 key, and templates by URL. */
  readonly artifacts: Record<string, any> = {};
  calls: Call[] = [];
  /** The errors from requests that a stand-in does not implement or found malformed. Any entry fails the test. */
  bugs: unknown[] = [];
  /** Sees each call before its stand-in does. It returns a reply of its own, or `undefined` to let the call through. */
  intercept?: (call: Call) => Reply | undefined | Promise<Reply | undefined>;
  private readonly closers: (() => void)[] = [];

  constructor(
    time: 'virtual' | 'real',
    readonly aws = new Aws(),
  ) {
    const virtual = time === 'virtual' ? new VirtualClock() : undefined;
    this.clock = virtual ?? realClock;
    this.harness = new Harness(this.clock);
    this.harness.isDelegateRunning = (token) => this.kubernetes.hasPodWith(token);
    this.lambda = new Lambda(this, virtual ? new InProcessHost(virtual) : new ProcessHost());
  }

  async start() {
    for (const [name, standIn] of Object.entries({ aws: this.aws, harness: this.harness, answers: this.lambda })) {
      const server = await listen(
        async (request) => this.dispatch(standIn.callOf(request)),
        (error) => this.bugs.push(error),
      );
      this.urls[name] = server.url;
      this.closers.push(server.close);
    }
    this.urls.harness += '/gateway';
    return this;
  }

  /** Records a call, and answers it from `intercept` or else from its stand-in. */
  async dispatch(call: Call): Promise<Reply> {
    this.calls.push(call);
    const reply = (await this.intercept?.(call)) ?? (await call.apply());
    if (reply === 'hang') this.clock.hold();
    return reply;
  }

  close() {
    for (const close of this.closers) close();
    this.lambda.host.reset();
    return this.kubernetes.close();
  }

  async reset(behaviour = {}) {
    await this.aws.reset();
    this.harness.reset(behaviour);
    this.lambda.reset();
    Object.assign(this, { calls: [], bugs: [], intercept: undefined });
  }

  stack(name = 'stack', options: Partial<StackOptions> = {}) {
    return new Stack(this, name, { place: HOME, ...options });
  }

  /** Copies the function code that a cloud assembly's asset manifests list into `artifacts`, as `cdk deploy` would. */
  publishAssets(directory) {
    for (const manifest of readdirSync(directory).filter((file) => file.endsWith('.assets.json'))) {
      for (const { source, destinations } of Object.values<any>(
        JSON.parse(readFileSync(join(directory, manifest), 'utf8')).files,
      )) {
        if (source.packaging !== 'zip' || !readdirSync(join(directory, source.path)).includes('index.js')) continue;
        for (const { objectKey } of Object.values<any>(destinations))
          this.artifacts[objectKey] ??= readFileSync(join(directory, source.path, 'index.js'), 'utf8');
      }
    }
  }

  /** The environment for a command that should talk to these stand-ins. */
  environment({ account, region } = HOME) {
    return { ...process.env, AWS_ENDPOINT_URL: this.urls.aws, AWS_ACCESS_KEY_ID: account, AWS_REGION: region };
  }
}
