import { type Cluster, DescribeAccessEntryCommand, DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import type { Session } from '../runtime/session';
import { absentIf, sender } from './call';

const send = sender('eks', EKSClient);
const notFound = absentIf(/^ResourceNotFoundException$/);

export type { Cluster };

export async function describeCluster(session: Session, name: string): Promise<Cluster | undefined> {
  return (await send(session, new DescribeClusterCommand({ name })).catch(notFound))?.cluster;
}

/** The cluster's own subnets, and the security group that EKS made for it. */
export function networkOf(cluster: Cluster | undefined): string[] {
  const { subnetIds = [], clusterSecurityGroupId } = cluster?.resourcesVpcConfig ?? {};
  return clusterSecurityGroupId ? [...subnetIds, clusterSecurityGroupId] : subnetIds;
}

export async function accessEntryExists(session: Session, clusterName: string, principalArn: string): Promise<boolean> {
  return (
    (await send(session, new DescribeAccessEntryCommand({ clusterName, principalArn })).catch(notFound)) !== undefined
  );
}
