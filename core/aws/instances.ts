import { DescribeInstancesCommand, EC2Client, type Filter } from '@aws-sdk/client-ec2';
import { chunk } from 'es-toolkit';
import { clusterTagKey } from '../contract/ownership';
import { allSettledOrThrow } from '../runtime/deadline';
import type { Session } from '../runtime/session';
import { allPages, sender } from './call';

const send = sender('ec2', EC2Client);
/** EC2 takes 200 filter values in a call, and the state filter uses one of them. */
const MAX_VALUES = 199;

/** A running EC2 instance. */
export interface Node {
  readonly isSpot: boolean;
  readonly isArm: boolean;
  readonly isWindows: boolean;
  /** Whether an AWS service, such as EKS Auto Mode, runs it. */
  readonly isManagedByAws: boolean;
  readonly isFromKarpenter: boolean;
  readonly imageId: string;
  readonly subnetId: string;
  readonly groupIds: string[];
}

/** Managed node groups, eksctl and Karpenter all put the cluster's tag on their instances. */
export function nodesOfCluster(session: Session, clusterName: string): Promise<Node[]> {
  return runningNodes(session, { Name: 'tag-key', Values: [clusterTagKey(clusterName)] });
}

export async function nodesWithProfiles(session: Session, profileArns: string[]): Promise<Node[]> {
  const read = (Values: string[]): Promise<Node[]> =>
    runningNodes(session, { Name: 'iam-instance-profile.arn', Values });
  return (await allSettledOrThrow(chunk(profileArns, MAX_VALUES).map(read))).flat();
}

async function runningNodes(session: Session, filter: Filter): Promise<Node[]> {
  const Filters = [filter, { Name: 'instance-state-name', Values: ['running'] }];
  const reservations = await allPages(async (NextToken) => {
    const page = await send(session, new DescribeInstancesCommand({ Filters, MaxResults: 1000, NextToken }));
    return [page.Reservations, page.NextToken];
  });
  return reservations
    .flatMap(({ Instances = [] }) => Instances)
    .map((instance) => ({
      isSpot: instance.InstanceLifecycle === 'spot',
      isArm: instance.Architecture === 'arm64',
      // The SDK's type says "Windows", and EC2 sends "windows".
      isWindows: instance.Platform?.toLowerCase() === 'windows',
      isManagedByAws: instance.Operator?.Managed === true,
      isFromKarpenter: instance.Tags?.some(({ Key }) => Key === 'karpenter.sh/nodepool') ?? false,
      imageId: instance.ImageId ?? '',
      subnetId: instance.SubnetId ?? '',
      groupIds: instance.SecurityGroups?.flatMap(({ GroupId }) => GroupId ?? []).sort() ?? [],
    }));
}
