import * as z from 'zod/mini';
import { UserError, quote, someOf } from '../../errors';
import type { Harness } from './client';
import { absentIfMissing } from './errors';
import { listAll } from './paging';

export const CONNECTORS_PATH = '/ng/api/connectors';
export const COST_CONNECTOR = 'CEK8sCluster';
const needs = 'core_connector_view';

const ConnectorState = z.object({
  identifier: z.string(),
  name: z.string(),
  type: z.string(),
  description: z.nullish(z.string()),
  tags: z.nullish(z.record(z.string(), z.nullable(z.string()))),
  spec: z.nullish(z.record(z.string(), z.unknown())),
});
export type ConnectorState = z.output<typeof ConnectorState>;
export const ConnectorReply = z.object({ connector: ConnectorState });
const reply = ConnectorReply;

export async function getConnector(harness: Harness, id: string): Promise<ConnectorState | undefined> {
  const call = harness.call('GET', `${CONNECTORS_PATH}/${encodeURIComponent(id)}`, { reply, needs });
  return (await call.catch(absentIfMissing))?.connector;
}

/** Every cost connector at the account's level. */
export async function listCostConnectors(harness: Harness): Promise<ConnectorState[]> {
  const body = { filterType: 'Connector', types: [COST_CONNECTOR] };
  const listed = await listAll(harness, 'POST', `${CONNECTORS_PATH}/listV2`, { body, reply, needs });
  return listed.map(({ connector }) => connector).filter(({ type }) => type === COST_CONNECTOR);
}

export function couldBeIdentifier(text: string): boolean {
  return /^[A-Za-z_][\w$]*$/.test(text);
}

/** The identifier of the cost connector that has this identifier, or else this name, or else `toCreate` if that is free. */
export async function resolveConnector(harness: Harness, given: string, toCreate?: string): Promise<string> {
  const byId = couldBeIdentifier(given) ? await getConnector(harness, given) : undefined;
  if (byId?.type === COST_CONNECTOR) return byId.identifier;

  const body = { filterType: 'Connector', connectorNames: [given], types: [COST_CONNECTOR] };
  const named = (await listAll(harness, 'POST', `${CONNECTORS_PATH}/listV2`, { body, reply, needs }))
    .filter(({ connector }) => connector.name === given && connector.type === COST_CONNECTOR)
    .map(({ connector }) => connector.identifier);
  if (named.length === 1) return named[0]!;

  const subject = `ccm_k8s_connector_id: ${quote(given)}`;
  if (named.length > 1)
    throw new UserError(`${subject} is the name of several connectors (${someOf(named)}). Use an identifier.`);
  if (byId)
    throw new UserError(
      `${subject} is a ${byId.type} connector. Use the cluster's cloud cost connector (${COST_CONNECTOR}).`,
    );
  if (toCreate) {
    if (toCreate === given || !(await getConnector(harness, toCreate))) return toCreate;
    throw new UserError(`${subject} would get the identifier ${toCreate}, which is taken. Use that, or another name.`);
  }
  throw new UserError(
    `${subject} is no cost connector in Harness account ${harness.accountId}. Correct it, or set create_connectors to true.`,
  );
}
