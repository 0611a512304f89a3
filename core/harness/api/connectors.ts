import * as z from 'zod/mini';
import { UserError, quote, someOf } from '../../errors';
import type { Harness } from './client';
import { absentIfMissing } from './errors';
import { listAll } from './paging';

const PATH = '/ng/api/connectors';
const COST_CONNECTOR = 'CEK8sCluster';
const needs = 'core_connector_view';
const reply = z.object({ connector: z.object({ identifier: z.string(), name: z.string(), type: z.string() }) });

export function couldBeIdentifier(text: string): boolean {
  return /^[A-Za-z_][\w$]*$/.test(text);
}

/** The identifier of the cost connector that has this identifier, or else this name. */
export async function resolveConnector(harness: Harness, given: string): Promise<string> {
  const byId = couldBeIdentifier(given)
    ? (await harness.call('GET', `${PATH}/${encodeURIComponent(given)}`, { reply, needs }).catch(absentIfMissing))
        ?.connector
    : undefined;
  if (byId?.type === COST_CONNECTOR) return byId.identifier;

  const body = { filterType: 'Connector', connectorNames: [given], types: [COST_CONNECTOR] };
  const named = (await listAll(harness, 'POST', `${PATH}/listV2`, { body, reply, needs }))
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
  throw new UserError(
    `${subject} is no cost connector in Harness account ${harness.accountId}. Correct it, or enable cloud costs for the cluster in Harness.`,
  );
}
