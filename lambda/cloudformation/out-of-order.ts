import { messageOf } from '../../core/errors';
import { Deadline } from '../../core/runtime/deadline';
import type { Session } from '../../core/runtime/session';
import type { Request } from './resource';

// Events are asynchronous, so one can arrive after the stack has moved on. The stack itself says where it is.

const MAX_MS = 5_000;

/** The form of every id that a successful create gives to a resource that makes something. */
const isIssued = (physicalId = ''): boolean => /^[a-z]+\d+\|/.test(physicalId);

/** When a neighbour fails, the delete can overtake a running create, and nothing would remove what that makes next. */
export async function isAbandoned(session: Session, request: Request): Promise<boolean> {
  const { status = '' } = await standing(session, request);
  return /^(CREATE_FAILED|DELETE_(IN_PROGRESS|COMPLETE|FAILED))$/.test(status);
}

/** The delete of a failed create finds things by their marks, which a later create that succeeded now shares. */
export async function isSuperseded(session: Session, request: Request): Promise<boolean> {
  return !isIssued(request.physicalId) && isIssued((await standing(session, request)).physicalId);
}

async function standing(session: Session, request: Request): Promise<{ status?: string; physicalId?: string }> {
  const { describeResource } = await import('../../core/aws/stacks');
  const brief = {
    ...session,
    isUnattended: false,
    deadline: new Deadline(Math.min(MAX_MS, session.deadline.remainingMs)),
  };
  return describeResource(brief, request.stackId, request.logicalId).catch((error: unknown) => {
    session.log.info(`The resource's status is unknown, so the event is taken as it came: ${messageOf(error)}`);
    return {};
  });
}
