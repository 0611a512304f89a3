import { type ChildProcess, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { Agent, request as httpsRequest } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { realClock } from '../clock';
import { type Reply, type Request, json, listen } from '../server';
import { CUSTOM_PLURALS, pathOf } from './kinds';

type Identify = (token: string) => { arn: string; isAdmin: boolean } | undefined;
const START_LIMIT_MS = 120_000;

/** A real kube-apiserver and etcd from the PATH, on loopback. There is no kubelet and no controller manager. */
export class RealServer {
  url = '';
  readonly adminToken = randomUUID();
  readonly folder = mkdtempSync(join(tmpdir(), 'apiserver-'));
  private etcdUrl = '';
  private log = '';
  private firstKeys = new Set<string>();
  private closeWebhook = () => {};
  private readonly children: ChildProcess[] = [];
  private readonly agent: Agent;

  constructor(private readonly tls: { key: string; cert: string }) {
    this.agent = new Agent({ keepAlive: true, ca: tls.cert });
  }

  get caFile() {
    return join(this.folder, 'tls.crt');
  }

  /** Starts both programs. The API server asks `identify` about every bearer token but the administrator's. */
  async start(identify: Identify, onBug: (error: unknown) => void) {
    const webhook = await listen(async ({ body }) => review(JSON.parse(body), identify), onBug);
    this.closeWebhook = webhook.close;
    const [api, client, peer] = await freePorts(3);
    [this.url, this.etcdUrl] = [`https://127.0.0.1:${api}`, `http://127.0.0.1:${client}`];
    const peerUrl = `http://127.0.0.1:${peer}`;
    this.run('etcd', {
      'data-dir': join(this.folder, 'etcd'),
      'unsafe-no-fsync': true,
      'log-level': 'error',
      'listen-client-urls': this.etcdUrl,
      'advertise-client-urls': this.etcdUrl,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
    });
    this.run('kube-apiserver', this.apiServerFlags(api, webhook.url));
    await this.waitFor('/readyz', 200);
    await this.waitFor('/api/v1/namespaces/default/services/kubernetes', 200);
    await this.waitFor(
      '/api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking',
      200,
    );
    this.firstKeys = new Set(await this.keys());
  }

  private apiServerFlags(port: string, webhookUrl: string) {
    const file = (name, text) => (writeFileSync(join(this.folder, name), text), join(this.folder, name));
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const accountKey = file('accounts.key', privateKey.export({ type: 'pkcs1', format: 'pem' }));
    const webhookConfig = {
      clusters: [{ name: 'eks', cluster: { server: webhookUrl } }],
      contexts: [{ name: 'eks', context: { cluster: 'eks' } }],
      'current-context': 'eks',
    };
    return {
      'etcd-servers': this.etcdUrl,
      'bind-address': '127.0.0.1',
      'secure-port': port,
      // A loopback advertise address needs the endpoint reconciler off.
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'tls-cert-file': file('tls.crt', this.tls.cert),
      'tls-private-key-file': file('tls.key', this.tls.key),
      'token-auth-file': file('tokens.csv', `${this.adminToken},tester,1,system:masters\n`),
      'authentication-token-webhook-config-file': file('webhook.json', JSON.stringify(webhookConfig)),
      'authentication-token-webhook-version': 'v1',
      'authentication-token-webhook-cache-ttl': '0s',
      'authorization-mode': 'RBAC',
      'anonymous-auth': false,
      // Nothing creates the default service accounts, which this plugin would require of every pod.
      'disable-admission-plugins': 'ServiceAccount',
      'service-account-issuer': this.url,
      'service-account-key-file': accountKey,
      'service-account-signing-key-file': accountKey,
      'service-cluster-ip-range': '10.0.0.0/16',
      'enable-priority-and-fairness': false,
      profiling: false,
    };
  }

  /** Removes everything that was made since the start. It goes to etcd, which is quick and ignores finalizers. */
  async reset() {
    for (const key of await this.keys()) if (!this.firstKeys.has(key)) await this.askEtcd('deleterange', { key });
    for (const plural of CUSTOM_PLURALS) await this.waitFor(pathOf(plural), 404);
  }

  async stop() {
    this.closeWebhook();
    this.agent.destroy();
    const running = this.children.filter((child) => child.pid && !hasExited(child));
    await Promise.all(running.map((child) => (child.kill('SIGKILL'), once(child, 'exit'))));
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Forwards a request as it is, with its own bearer token. */
  send({ method, url, headers, body, bytes }: Request): Promise<Reply> {
    const options = { method, headers: { ...headers, host: new URL(this.url).host }, agent: this.agent };
    return exchange(httpsRequest(this.url + url.pathname + url.search, options), bytes ?? body);
  }

  sendAsAdmin(request: Request) {
    return this.send({ ...request, headers: { ...request.headers, authorization: `Bearer ${this.adminToken}` } });
  }

  private run(program: string, flags: object) {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
    child.stderr.on('data', (text) => (this.log = (this.log + text).slice(-4000)));
    child.on('error', (error) => (this.log += error.message));
    this.children.push(child);
  }

  private async waitFor(path: string, status: number) {
    const request = { method: 'GET', url: new URL(path, this.url), headers: {}, body: '' };
    const end = Date.now() + START_LIMIT_MS;
    while (((await this.sendAsAdmin(request)) as any).status !== status) {
      if (Date.now() > end || this.children.some(hasExited))
        throw new Error(`kube-apiserver did not answer ${path} with ${status}:\n${this.log}`);
      await realClock.sleep(50);
    }
  }

  private async keys(): Promise<string[]> {
    const range = { key: btoa('/registry/'), range_end: btoa('/registry0'), keys_only: true };
    return (await this.askEtcd('range', range)).kvs.map(({ key }) => key);
  }

  private async askEtcd(action: string, body: object) {
    const reply: any = await exchange(
      httpRequest(`${this.etcdUrl}/v3/kv/${action}`, { method: 'POST' }),
      JSON.stringify(body),
    );
    return JSON.parse(reply.body);
  }
}

const hasExited = (child: ChildProcess) => child.exitCode !== null || child.signalCode !== null;

/** Answers a TokenReview. A role whose access entry is not an administrator's is in no group, so RBAC refuses it. */
function review({ apiVersion, kind, spec }, identify: Identify) {
  const found = identify(spec.token);
  const user = found && { username: found.arn, groups: found.isAdmin ? ['system:masters'] : [] };
  return json(200, { apiVersion, kind, status: { authenticated: Boolean(user), user } });
}

function exchange(request, body: string | Buffer) {
  return new Promise<Reply>((resolve) => {
    request.on('error', () => resolve('reset'));
    request.on('response', (response) =>
      response.toArray().then(
        (chunks) => resolve({ status: response.statusCode, headers: response.headers, body: Buffer.concat(chunks) }),
        () => resolve('reset'),
      ),
    );
    request.end(body);
  });
}

async function freePorts(count: number) {
  const servers = await Promise.all(Array.from({ length: count }, () => listen(async () => 'reset', console.error)));
  for (const server of servers) server.close();
  return servers.map(({ url }) => new URL(url).port);
}
