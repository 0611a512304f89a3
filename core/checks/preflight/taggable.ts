import { describeResources } from '../../aws/ec2';
import { DISCOVERY_VALUE, discoveryTagKey, ownershipTagKey } from '../../contract/ownership';
import { refuseIfAny, someOf } from '../../errors';
import type { Session } from '../../runtime/session';

const MAX_TAGS = 50;

/** Checks that each id exists, has room for the discovery and ownership tags, and does not use the tag for something else. */
export async function checkTaggable(
  session: Session,
  ids: string[],
  clusterName: string,
  owner: string,
): Promise<void> {
  const found = await session.deadline.pollUntil(
    () => describeResources(session, ids),
    (resources) => ids.every((id) => resources.has(id)),
  );
  const tagKey = discoveryTagKey(clusterName);
  const isFull = (id: string): boolean => {
    const keys = [...(found.get(id)?.keys() ?? [])].filter((key) => !key.startsWith('aws:'));
    return new Set([...keys, tagKey, ownershipTagKey(clusterName, owner)]).size > MAX_TAGS;
  };
  const isClaimed = (id: string): boolean => (found.get(id)?.get(tagKey) ?? DISCOVERY_VALUE) !== DISCOVERY_VALUE;
  const report = (failing: string[], problem: string): string[] =>
    failing.length > 0 ? [`${someOf(failing)}: ${problem}`] : [];
  refuseIfAny([
    ...report(
      ids.filter((id) => !found.has(id)),
      'not found in this account and region. Correct or remove each in cluster_subnet_ids, cluster_security_group_ids or cluster_amis.',
    ),
    ...report(ids.filter(isFull), `no room for two more tags within EC2's ${MAX_TAGS}. Remove some tags.`),
    ...report(
      ids.filter(isClaimed),
      `the tag ${tagKey} has another value than "${DISCOVERY_VALUE}". Remove that tag, or leave the id out.`,
    ),
  ]);
}
