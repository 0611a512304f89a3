import { UserError, quote } from '../../errors';
import { allSettledOrThrow } from '../../runtime/deadline';
import type { Harness } from '../api/client';
import { type Identity, type Orchestrator, getOrchestrator, sameEndpoint } from '../api/orchestrators';

/** Past this many records of one name, Harness plainly does not match by name, and reading each would not scale. */
const MAX_NAMESAKES = 3;

/** The records that a create might hand back in place of a new one, with the endpoints that the list leaves out. */
export async function lookalikesOf(
  harness: Harness,
  identity: Identity,
  records: Orchestrator[],
): Promise<Orchestrator[]> {
  const namesakes = records.filter(({ name }) => name === identity.name);
  const alike = records.filter(
    (record) =>
      record.k8s_connector_id === identity.connectorId ||
      (namesakes.length <= MAX_NAMESAKES && namesakes.includes(record)),
  );
  return (await allSettledOrThrow(alike.map(({ id }) => getOrchestrator(harness, id)))).filter(
    (record) => record !== undefined,
  );
}

export function servesCluster(record: Orchestrator, identity: Identity): boolean {
  return (
    record.k8s_connector_id === identity.connectorId ||
    sameEndpoint(record.user_config?.cluster_endpoint, identity.endpoint)
  );
}

export function rivalError(record: Orchestrator): UserError {
  return new UserError(
    `The orchestrator ${quote(record.name)} (${record.id}) already serves this cluster, and this stack did not create it. ` +
      `If Terraform did, follow "npx --no harness-orchestrator import-terraform". ` +
      `Otherwise set adopt_orchestrator_id to ${record.id}, or delete it in Harness.`,
  );
}

export async function adoptable(harness: Harness, id: string): Promise<Orchestrator> {
  const record = await getOrchestrator(harness, id);
  if (record) return record;
  throw new UserError(
    `adopt_orchestrator_id: ${quote(id)} is no orchestrator in Harness account ${harness.accountId}. Correct it, or remove it to create one.`,
  );
}

/** Refuses to adopt a record unless it is certain that it is this cluster's. */
export function checkAdoption(record: Orchestrator, identity: Identity, connectorAsTyped: string): void {
  const subject = `adopt_orchestrator_id: ${quote(record.id)}`;
  const endpoint = record.user_config?.cluster_endpoint;
  if (endpoint && !sameEndpoint(endpoint, identity.endpoint)) {
    throw new UserError(
      `${subject} serves the endpoint ${quote(endpoint)}, not ${identity.endpoint}. Correct the id, or cluster_endpoint.`,
    );
  }
  if (record.k8s_connector_id !== identity.connectorId && record.k8s_connector_id !== connectorAsTyped) {
    throw new UserError(
      `${subject} uses the connector ${quote(record.k8s_connector_id)}. Correct the id, or ccm_k8s_connector_id.`,
    );
  }
  if (record.name !== identity.name) {
    throw new UserError(
      `${subject} is named ${quote(record.name)}. Set orchestrator_name to that, or remove the id to create a new one.`,
    );
  }
}
