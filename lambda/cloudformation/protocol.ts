import { failedCreatePhysicalId } from '../../core/contract/physical-ids';
import { RESOURCES, type ResourceKind } from '../../core/contract/resources';
import { UserError, messageOf } from '../../core/errors';
import { Deadline } from '../../core/runtime/deadline';
import type { Log } from '../../core/runtime/log';
import { type Session, functionSession } from '../../core/runtime/session';
import { isAbandoned, isSuperseded } from './out-of-order';
import type { Given, Request, Resource, Result } from './resource';
import { deliver, serialise } from './response';

const MAX_RESPONSE_MS = 60_000;

export interface CloudFormationEvent {
  readonly RequestType: 'Create' | 'Update' | 'Delete';
  readonly ResponseURL: string;
  readonly ResourceType: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly LogicalResourceId: string;
  readonly PhysicalResourceId?: string;
  readonly ResourceProperties: Given<ResourceKind>;
  readonly OldResourceProperties?: Given<ResourceKind>;
}

// Loaded on demand, so that an event pays only for the SDK clients that it uses.
const HANDLERS: { [K in ResourceKind]: () => Promise<{ resource: Resource<K> }> } = {
  preflight: () => import('../resources/preflight'),
  tags: () => import('../resources/tags'),
  tagKeeper: () => import('../resources/tag-keeper'),
  spotRole: () => import('../resources/spot-role'),
  profileCleanup: () => import('../resources/profile-cleanup'),
  credential: () => import('../resources/credential'),
  orchestrator: () => import('../resources/orchestrator'),
  guard: () => import('../resources/guard'),
};

/** Does the work within the time left, keeping some back, and answers whatever happens. */
export async function handleEvent(event: CloudFormationEvent, remainingMs: number, log: Log): Promise<void> {
  const whole = new Deadline(remainingMs - 200);
  const session = functionSession(process.env, log, remainingMs - Math.min(MAX_RESPONSE_MS, remainingMs / 3));
  const { RequestType, ResourceType, StackId, RequestId, LogicalResourceId } = event;
  log.conceal(event.ResponseURL);
  log.info('Request', { RequestType, ResourceType, LogicalResourceId, RequestId });

  const request: Request = {
    requestId: RequestId,
    stackId: StackId,
    logicalId: LogicalResourceId,
    physicalId: event.PhysicalResourceId ?? '',
    properties: event.ResourceProperties,
    oldProperties: event.OldResourceProperties,
  };
  const echo = { StackId, RequestId, LogicalResourceId };
  let resource: Resource | undefined;
  let body: string;
  try {
    resource = await load(ResourceType);
    const { physicalId, data } = await perform(RequestType, resource, session, request);
    body = serialise(
      { Status: 'SUCCESS', PhysicalResourceId: physicalId, ...echo, Data: data },
      log.redact(log.warnings.join(' ')),
    );
  } catch (error) {
    const reason = log.redact(reasonFor(error));
    log.error(reason, error instanceof UserError ? {} : { stack: (error as Error | undefined)?.stack });
    // Another id would be read as a replacement, and what the incoming one stands for would be deleted.
    const PhysicalResourceId = request.physicalId || failedCreatePhysicalId(RequestId);
    body = serialise(
      { Status: 'FAILED', PhysicalResourceId, ...echo },
      reason,
      adviceFor(RequestType, resource, request),
    );
  }
  await deliver(event.ResponseURL, body, whole, session.route).catch((error) =>
    Promise.reject(new Error(log.redact(messageOf(error)))),
  );
  log.info('Answered', { RequestId });
}

async function load(type: string): Promise<Resource> {
  const kind = (Object.keys(RESOURCES) as ResourceKind[]).find((known) => RESOURCES[known].type === type);
  if (!kind) throw new UserError(`This function does not serve ${type}. Deploy the template that came with it.`);
  return (await HANDLERS[kind]()).resource as Resource;
}

async function perform(
  type: CloudFormationEvent['RequestType'],
  resource: Resource,
  session: Session,
  request: Request,
): Promise<Result> {
  if (type === 'Delete') {
    if (!(resource.remains && (await isSuperseded(session, request)))) await resource.delete?.(session, request);
    return { physicalId: request.physicalId };
  }
  let result: Result | undefined;
  try {
    return (result = await resource.put(session, request));
  } finally {
    if (type === 'Create' && resource.remains && (await isAbandoned(session, request))) {
      session.log.warn('CloudFormation gave up on this create while it ran, so it is being undone.');
      await resource.delete?.(session, { ...request, physicalId: result?.physicalId ?? '' });
    }
  }
}

function reasonFor(error: unknown): string {
  if (error instanceof UserError) return error.problems.join(' Also: ');
  return `Unexpected failure: ${messageOf(error)}. The function's log has the details; please report it.`;
}

function adviceFor(type: CloudFormationEvent['RequestType'], resource: Resource | undefined, request: Request): string {
  const stack = `--stack-name ${request.stackId.split('/')[1]}`;
  if (type === 'Update') {
    return `If the stack stops in UPDATE_ROLLBACK_FAILED, fix this and run "aws cloudformation continue-update-rollback ${stack}".`;
  }
  if (type === 'Create') return '';
  let remains = '';
  try {
    remains = resource?.remains ? `What may remain: ${resource.remains(request)}. ` : '';
  } catch {
    // Properties too broken to describe must not cost CloudFormation its answer.
  }
  return `${remains}Then delete the stack again, or let this go with "aws cloudformation delete-stack ${stack} --retain-resources ${request.logicalId}".`;
}
