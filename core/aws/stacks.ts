import {
  CloudFormationClient,
  DescribeStackResourceCommand,
  DescribeStacksCommand,
} from '@aws-sdk/client-cloudformation';
import type { Session } from '../runtime/session';
import { sender } from './call';

const send = sender('cloudformation', CloudFormationClient);

export async function describeResource(
  session: Session,
  StackName: string,
  LogicalResourceId: string,
): Promise<{ status?: string; physicalId?: string }> {
  const { StackResourceDetail: detail } = await send(
    session,
    new DescribeStackResourceCommand({ StackName, LogicalResourceId }),
  );
  return { status: detail?.ResourceStatus, physicalId: detail?.PhysicalResourceId };
}

/** A nested stack shows DELETE_IN_PROGRESS even when its parent is rolling back, so only the root's status tells why. */
export async function stackStatuses(session: Session, StackName: string): Promise<{ own: string; root: string }> {
  const [stack] = (await send(session, new DescribeStacksCommand({ StackName }))).Stacks ?? [];
  const own = stack?.StackStatus ?? '';
  const isNested = stack?.RootId && stack.RootId !== StackName;
  return { own, root: isNested ? (await stackStatuses(session, stack.RootId!)).own : own };
}
