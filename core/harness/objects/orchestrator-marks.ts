import { digest } from '../../contract/digest';
import { type Orchestrator, eraseOrchestrator, listOrchestrators } from '../api/orchestrators';
import type { ServiceAccount, ServiceAccountState } from './service-account';

// An orchestrator has no tags, so its mark is a tag on the service account. The key stands for its name and connector.
// The value is "pending", followed by the ids of lookalikes that were there first, until it becomes the new id.

const PREFIX = 'orchestrator_';
const PENDING = 'pending';

export function markKey(name: string | null | undefined, connectorId: string | null | undefined): string {
  return PREFIX + digest(12, name, connectorId);
}

export function pendingMark(sparedIds: readonly string[]): string {
  return [PENDING, ...new Set(sparedIds)].join(' ');
}

function isPending(mark: string | null | undefined): boolean {
  return mark?.split(' ')[0] === PENDING;
}

/** Whether the marks say that this deployment created the record. */
export function isMarked(account: ServiceAccountState | undefined, record: Orchestrator): boolean {
  const tags = account?.tags ?? {};
  if (markKeys(account).some((key) => tags[key] === record.id)) return true;
  const mark = tags[markKey(record.name, record.k8s_connector_id)];
  return isPending(mark) && !mark!.split(' ').includes(record.id);
}

export function markKeys(account: ServiceAccountState | undefined): string[] {
  return Object.keys(account?.tags ?? {}).filter((key) => key.startsWith(PREFIX));
}

/** Deletes the records that one mark covers. */
export async function eraseMarked(account: ServiceAccount, state: ServiceAccountState, key: string): Promise<void> {
  const mark = state.tags?.[key];
  if (!mark) return;
  const covers = (record: Orchestrator): boolean => isMarked({ ...state, tags: { [key]: mark } }, record);
  const ids = isPending(mark) ? (await listOrchestrators(account.harness)).filter(covers).map(({ id }) => id) : [mark];
  for (const id of ids) await eraseOrchestrator(account.harness, id);
}
