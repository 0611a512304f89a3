import { accessEntryExists, describeCluster } from '../aws/eks';
import { TagOwnership } from '../aws/tag-ownership';
import { ownerId } from '../contract/deployment';
import { discoveryTagKey } from '../contract/ownership';
import { type DeploymentRecord, splitList } from '../contract/record';
import { someOf } from '../errors';
import { type Checks, REPAIR, type Verdict, drifted, ok } from '../findings';
import type { Session } from '../runtime/session';

export function awsChecks(session: Session, record: DeploymentRecord): Checks {
  return {
    tags: () => tags(session, record),
    'pinned AMI': () => pinnedAmi(session, record),
    'access entry': () => accessEntry(session, record),
  };
}

async function tags(session: Session, record: DeploymentRecord): Promise<Verdict> {
  const ownership = new TagOwnership(session, record.clusterName, ownerId(record));
  await ownership.observe();
  const key = discoveryTagKey(record.clusterName);
  const ids = [...new Set([...splitList(record.taggedIds), ...ownership.claimed])];
  const untagged = ids.filter((id) => !ownership.isTagged(id));
  if (untagged.length > 0)
    return drifted(`${key} is missing from ${someOf(untagged)}`, `${REPAIR} Drop any id that no longer exists.`);
  const lost = record.markedCount - ownership.claimed.length;
  if (lost > 0) return drifted(`${lost} of ${record.markedCount} resources lost this deployment's marker tag`);
  return ok(`${key} is on all ${ids.length}`);
}

async function pinnedAmi(session: Session, record: DeploymentRecord): Promise<Verdict> {
  if (!record.pinnedAmi) return ok('none is pinned');
  const cluster = await describeCluster(session, record.clusterName);
  if (!cluster) return drifted('the cluster is gone', 'Delete this deployment.');
  const detail = `${record.pinnedAmi} is for Kubernetes ${record.pinnedAmiVersion}`;
  if (cluster.version === record.pinnedAmiVersion) return ok(detail);
  return drifted(
    `${detail}, but the cluster runs ${cluster.version}`,
    'Change ami_refresh, or kubernetes_version if it is set, and deploy. That replaces every node.',
  );
}

async function accessEntry(session: Session, record: DeploymentRecord): Promise<Verdict> {
  if (!record.accessEntry) return ok('not managed here');
  if (await accessEntryExists(session, record.clusterName, record.nodeRoleArn)) return ok('nodes can join');
  return drifted(
    'missing, so nodes cannot join',
    'Deploy with create_access_entry set to false, then with it on again.',
  );
}
