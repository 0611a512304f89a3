import * as z from 'zod/mini';
import { erase } from '../objects/converge';
import type { Harness } from './client';
import { absentIfMissing } from './errors';

const VIEW = 'ccm_clusterOrchestrator_view';
const EDIT = 'ccm_clusterOrchestrator_edit';

const fields = {
  name: z.nullish(z.string()),
  k8s_connector_id: z.nullish(z.string()),
  created_at: z.optional(z.unknown()),
  config: z.nullish(z.record(z.string(), z.unknown())),
  user_config: z.nullish(z.looseObject({ cluster_endpoint: z.nullish(z.string()) })),
};
const Orchestrator = z.object({ id: z.string().check(z.minLength(1)), ...fields });
export type Orchestrator = z.output<typeof Orchestrator>;

/** What an orchestrator is made from. Harness has no call to change any of it. */
export interface Identity {
  readonly name: string;
  readonly connectorId: string;
  readonly endpoint: string;
}

const base = (harness: Harness): string => `/lw/api/accounts/${encodeURIComponent(harness.accountId)}/clusters`;
const pathOf = (harness: Harness, id: string): string => `${base(harness)}/orchestrator/${encodeURIComponent(id)}`;

/** Harness lists every connected cluster; only those with an orchestrator have an id. */
export async function listOrchestrators(harness: Harness): Promise<Orchestrator[]> {
  const reply = z.object({ clusters: z.nullish(z.array(z.object({ id: z.nullish(z.string()), ...fields }))) });
  const { clusters } = await harness.call('GET', base(harness), { reply, needs: VIEW });
  return (clusters ?? []).filter((cluster): cluster is Orchestrator => Boolean(cluster.id));
}

export async function getOrchestrator(harness: Harness, id: string): Promise<Orchestrator | undefined> {
  const call = { reply: z.nullable(Orchestrator), needs: VIEW };
  return (await harness.call('GET', pathOf(harness, id), call).catch(absentIfMissing)) ?? undefined;
}

/** May give back an existing record instead of a new one, and may even have rewritten it. */
export function postOrchestrator(harness: Harness, identity: Identity, extra: object): Promise<Orchestrator> {
  const body = {
    name: identity.name,
    k8s_connector_id: identity.connectorId,
    user_config: { ...extra, cluster_endpoint: identity.endpoint },
  };
  return harness.call('POST', `${base(harness)}/orchestrator`, { body, reply: Orchestrator, needs: EDIT });
}

export async function putConfig(harness: Harness, id: string, config: object): Promise<void> {
  await harness.call('PUT', `${pathOf(harness, id)}/config`, {
    body: { ...config, cluster_id: id },
    reply: z.unknown(),
    needs: EDIT,
  });
}

export async function setPaused(harness: Harness, id: string, isPaused: boolean): Promise<void> {
  const query = { disabled: String(isPaused) };
  await harness.call('PUT', `${pathOf(harness, id)}/toggle_state`, { query, reply: z.unknown(), needs: EDIT });
}

export function eraseOrchestrator(harness: Harness, id: string): Promise<void> {
  return erase({
    harness,
    observe: () => getOrchestrator(harness, id),
    delete: async () => {
      // Harness's docs allow deleting only a disabled orchestrator.
      await setPaused(harness, id, true);
      await harness.call('DELETE', pathOf(harness, id), { reply: z.unknown(), needs: EDIT });
    },
  });
}

export function sameEndpoint(one: string | null | undefined, other: string | null | undefined): boolean {
  const plain = (endpoint: string): string => endpoint.toLowerCase().replace(/\/$/, '');
  return Boolean(one && other && plain(one) === plain(other));
}
