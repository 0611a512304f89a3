import { placeOfArn } from './aws/aws';
import { moveStage } from './aws/secrets';
import type { FunctionHost } from './function-hosts';
import type { Call, Request } from './server';
import type { World } from './world';

export const SIGNATURE = 'X-Amz-Signature=f00dfeed%2Fcafe';
const RETRY_DELAYS_MS = [60_000, 120_000];

export type Delivery = 'once' | 'twice in turn' | 'twice at once';

/** Throws unless a response repeats the IDs that CloudFormation requires from its event. */
function checkEchoedIds(event, response) {
  for (const key of ['StackId', 'RequestId', 'LogicalResourceId'])
    if (response[key] !== event[key]) throw new Error(`The response has the wrong ${key}.`);
  const mustEcho = event.RequestType === 'Delete' || (event.RequestType === 'Update' && response.Status === 'FAILED');
  if (mustEcho && response.PhysicalResourceId !== event.PhysicalResourceId)
    throw new Error('The response changed the physical id.');
}

/** A stand-in for Lambda's asynchronous invocation, and for the services that invoke the function. */
export class Lambda {
  /** Chooses whether an event is delivered once or twice. A test replaces it to send duplicates. */
  delivery: (event: any) => Delivery = () => 'once';
  /** The waits before Lambda runs a failed event again. A test in real time shortens them. */
  retryDelays = RETRY_DELAYS_MS;
  /** When set, it replaces the function's own Timeout, so that a test in real time can reach the deadline. */
  timeoutSeconds?: number;
  logs: string[] = [];
  /** Each event that was sent, once however often it was delivered. */
  events: any[] = [];
  /** The event of each run of the function, so a duplicate or a retry appears again. */
  invocations: any[] = [];
  /** The body of each custom resource response. */
  answers: string[] = [];
  private readonly inbox = new Map<string, any[]>();

  constructor(
    private readonly world: World,
    readonly host: FunctionHost,
  ) {}

  reset() {
    Object.assign(this, { delivery: () => 'once', logs: [], events: [], invocations: [], answers: [] });
    Object.assign(this, { retryDelays: RETRY_DELAYS_MS, timeoutSeconds: undefined });
    this.inbox.clear();
    this.host.reset();
  }

  /** Sends a custom resource's event and checks every response. Returns the first, which CloudFormation acts on. */
  async request(fields) {
    const RequestId = `request-${++this.world.aws.state.serial}`;
    const event = { ...fields, RequestId, ResponseURL: `${this.world.urls.answers}/${RequestId}?${SIGNATURE}` };
    const responses: any[] = [];
    this.inbox.set(RequestId, responses);
    const start = this.world.clock.now;
    await this.deliver(fields.ServiceToken, event);
    const [response] = responses;
    if (!response || response.at - start > fields.ResourceProperties.ServiceTimeout * 1000)
      throw new Error(`No response to ${event.RequestType} ${event.LogicalResourceId}: the stack hangs.`);
    for (const each of responses) checkEchoedIds(event, each);
    return response;
  }

  /** Handles a request to the presigned S3 URL that receives custom resource responses, and checks its form. */
  callOf(request: Request): Call {
    const apply = async () => {
      const response = JSON.parse(request.body);
      const idBytes = Buffer.byteLength(response.PhysicalResourceId ?? '');
      const hasValidStatus = response.Status === 'SUCCESS' || (response.Status === 'FAILED' && response.Reason);
      if (request.method !== 'PUT' || request.url.search !== `?${SIGNATURE}` || request.headers['content-type'])
        throw new Error('The signature does not match.');
      if (Number(request.headers['content-length']) > 4096 || !request.headers['content-length'])
        throw new Error('The response is past 4,096 bytes.');
      if (idBytes === 0 || idBytes > 1024 || !hasValidStatus)
        throw new Error(`The response is malformed: ${request.body}`);
      this.accept(request.body);
      return { status: 200 };
    };
    return { to: 'cloudformation', name: 'answer', isWrite: true, request, apply, refuse: (status) => ({ status }) };
  }

  accept(body: string) {
    const response = JSON.parse(body);
    this.answers.push(body);
    this.inbox.get(response.RequestId)!.push({ ...response, at: this.world.clock.now });
  }

  /** Sends the event of the daily EventBridge rule. Returns whether the run succeeded. */
  runDaily(stack) {
    const [rule] = stack.ofType('AWS::Events::Rule');
    return this.deliver(rule.properties.Targets[0].Arn, { source: 'aws.events', 'detail-type': 'Scheduled Event' }, []);
  }

  /** Sends the four steps of a Secrets Manager rotation, and stops at the first that fails. */
  async rotate(stack, version = `rotation-${++this.world.aws.state.serial}-`.padEnd(36, '0')) {
    const [
      {
        properties: { SecretId, RotationLambdaARN },
      },
    ] = stack.ofType('AWS::SecretsManager::RotationSchedule');
    const secret = this.world.aws.secret(SecretId);
    if (![undefined, version, secret.stages.AWSCURRENT].includes(secret.stages.AWSPENDING))
      return { ok: false, version, isBlocked: true };
    moveStage(secret, 'AWSPENDING', version);
    for (const Step of ['createSecret', 'setSecret', 'testSecret', 'finishSecret']) {
      if (!(await this.deliver(RotationLambdaARN, { Step, SecretId, ClientRequestToken: version }, [])))
        return { ok: false, version };
    }
    return { ok: true, version };
  }

  /** The metrics that the function has published, oldest first. */
  get metrics() {
    return this.logs
      .flatMap((text) => text.split('\n'))
      .filter((line) => line.includes('"_aws"'))
      .map((line) => JSON.parse(line));
  }

  async deliver(functionArn, event, retryDelays = this.retryDelays) {
    this.events.push(event);
    const delivery = this.delivery(event);
    const once = async () => {
      let returned = await this.invoke(functionArn, event);
      for (const delay of retryDelays)
        returned ||= await this.world.clock.sleep(delay).then(() => this.invoke(functionArn, event));
      return returned;
    };
    if (delivery === 'twice at once') return (await Promise.all([once(), once()])).every(Boolean);
    return (await once()) && (delivery === 'once' || once());
  }

  private invoke(functionArn, event) {
    const { aws, artifacts, urls } = this.world;
    const place = placeOfArn(functionArn);
    const found = aws.at(place).functions[functionArn.split(':').at(-1)];
    if (found?.Handler !== 'index.handler') throw new Error(`There is no function ${functionArn}.`);
    const endpoint = found.Environment.Variables.HARNESS_ENDPOINT;
    if (!endpoint.startsWith('http://127.0.0.1:'))
      throw new Error(`The function would call ${endpoint}, which is not a stand-in.`);
    const environment = {
      ...found.Environment.Variables,
      AWS_REGION: place.region,
      AWS_ENDPOINT_URL: urls.aws,
      AWS_ACCESS_KEY_ID: `${place.account}:${found.Role.split('/').at(-1)}`,
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    };
    const code = found.Code.ZipFile ?? artifacts[found.Code.S3Key];
    this.invocations.push(event);
    return this.host.invoke({
      code,
      environment,
      timeoutMs: (this.timeoutSeconds ?? found.Timeout) * 1000,
      event,
      log: (text) => this.logs.push(text),
      onExecutable: (command) => this.world.kubernetes.onExecutable(command),
    });
  }
}
