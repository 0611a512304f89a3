import { sortBy } from 'es-toolkit';
import { ORCHESTRATOR_TAG_PREFIX, excludedByPendingTag, orchestratorTagKey } from '../contract/ownership';
import type { OrchestratorPhysicalId } from '../contract/physical-ids';
import { UserError, quote } from '../errors';
import { type Identity, type OrchestratorState, sameEndpoint, usesConnector } from './api/orchestrators';
import type { ServiceAccountState } from './objects/service-account';
import type { OrchestratorSpec } from './specs';

// The decisions about an orchestrator. None of them makes a call.

export interface Plan {
  /** The orchestrator to update in place or to adopt. Without it, one is created. */
  readonly target?: OrchestratorPhysicalId;
  /** The ownership tag of a replacement that failed and is now being rolled back. What it claims must be deleted. */
  readonly abandonedTagKey?: string;
  /** Harness does not report the paused state, so it is sent only when it changes. That keeps a pause made by hand. */
  readonly paused?: boolean;
}

export function tagKeyOf({ name, connectorId }: Identity): string {
  return orchestratorTagKey(name, connectorId);
}

/** Chooses between an update in place, an adoption and a new orchestrator. */
export function planChange({ identity, savings, adoptId, deployed, previous }: OrchestratorSpec): Plan {
  const tagKey = tagKeyOf(identity);
  const keeps = adoptId ? adoptId === deployed?.id : tagKey === deployed?.tagKey;
  if (!deployed || !keeps)
    return { target: adoptId ? { id: adoptId, origin: 'adopted', tagKey } : undefined, paused: savings.paused };
  // A failed replacement keeps the physical ID, so its rollback arrives with old properties that do not match it.
  const previousTagKey = previous ? tagKeyOf(previous.identity) : tagKey;
  if (previousTagKey !== deployed.tagKey) return { target: deployed, abandonedTagKey: previousTagKey };
  const changesPause = previous !== undefined && previous.savings.paused !== savings.paused;
  return { target: deployed, paused: changesPause ? savings.paused : undefined };
}

export function orchestratorTagKeys(account: ServiceAccountState | undefined): string[] {
  return Object.keys(account?.tags ?? {}).filter((key) => key.startsWith(ORCHESTRATOR_TAG_PREFIX));
}

/** Whether one of the service account's ownership tags says that this deployment created the orchestrator. */
export function isClaimed(
  orchestrator: OrchestratorState,
  account: ServiceAccountState | undefined,
  keys = orchestratorTagKeys(account),
): boolean {
  const { id, name, k8s_connector_id } = orchestrator;
  return keys.some((key) => {
    const excluded = excludedByPendingTag(account?.tags?.[key]);
    if (!excluded) return account?.tags?.[key] === id;
    return key === orchestratorTagKey(name, k8s_connector_id) && !excluded.includes(id);
  });
}

/** The one conflict rule: a cluster's connector or endpoint must not be in use by an orchestrator that is not ours. */
export function refuseConflict(
  others: OrchestratorState[],
  identity: Identity,
  account: ServiceAccountState | undefined,
): void {
  const conflict = others.find(
    (other) =>
      (usesConnector(other, identity) || sameEndpoint(other.user_config?.cluster_endpoint, identity.endpoint)) &&
      !isClaimed(other, account),
  );
  if (!conflict) return;
  throw new UserError(
    `The orchestrator ${quote(conflict.name)} (${conflict.id}) already serves this cluster, and this stack did not create it. ` +
      `If Terraform did, follow "npx --no harness-orchestrator import-terraform". ` +
      `Otherwise set adopt_orchestrator_id to ${conflict.id}, or delete it in Harness.`,
  );
}

export function nothingToAdoptError(id: string, accountId: string): UserError {
  return new UserError(
    `adopt_orchestrator_id: ${quote(id)} is no orchestrator in Harness account ${accountId}. Correct it, or remove it to create one.`,
  );
}

/** Refuses to adopt an orchestrator unless it is certainly this cluster's. */
export function checkAdoption(orchestrator: OrchestratorState, identity: Identity): void {
  const subject = `adopt_orchestrator_id: ${quote(orchestrator.id)}`;
  const endpoint = orchestrator.user_config?.cluster_endpoint;
  if (endpoint && !sameEndpoint(endpoint, identity.endpoint)) {
    throw new UserError(
      `${subject} serves the endpoint ${quote(endpoint)}, not ${identity.endpoint}. Correct the id, or cluster_endpoint.`,
    );
  }
  if (!usesConnector(orchestrator, identity)) {
    throw new UserError(
      `${subject} uses the connector ${quote(orchestrator.k8s_connector_id)}. Correct the id, or ccm_k8s_connector_id.`,
    );
  }
  if (orchestrator.name !== identity.name) {
    throw new UserError(
      `${subject} is named ${quote(orchestrator.name)}. Set orchestrator_name to that, or remove the id to create a new one.`,
    );
  }
}

/** Whether a create that matched this orchestrator has written other values over those in `identity`. */
export function isRewritten(orchestrator: OrchestratorState, identity: Identity): boolean {
  const { name, k8s_connector_id, user_config } = orchestrator;
  const endpoint = user_config?.cluster_endpoint ?? identity.endpoint;
  return name !== identity.name || k8s_connector_id !== identity.connectorId || endpoint !== identity.endpoint;
}

/** If Harness lets two runs of one event each create an orchestrator, both must settle on the same one. */
export function earliest(orchestrators: OrchestratorState[], identity: Identity): OrchestratorState | undefined {
  const same = orchestrators.filter(
    (one) => one.name === identity.name && one.k8s_connector_id === identity.connectorId,
  );
  return sortBy(same, ['created_at', 'id'])[0];
}
