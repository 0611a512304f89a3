import * as z from 'zod/mini';
import { type Deployment, ownerId } from '../../contract/deployment';
import { serviceAccountId, shortName } from '../../contract/names';
import { UserError } from '../../errors';
import type { Harness } from '../api/client';
import type { HarnessObject } from './converge';

const PATH = '/ng/api/serviceaccount';
const OWNER_TAG = 'cloudformation_owner';

const State = z.looseObject({ identifier: z.string(), tags: z.nullish(z.record(z.string(), z.nullable(z.string()))) });
export type ServiceAccountState = z.output<typeof State>;

/** The cluster's identity in Harness. Its tags hold the ownership marks of all that the deployment has there. */
export class ServiceAccount implements HarnessObject<ServiceAccountState> {
  readonly id: string;
  private readonly owner: string;

  constructor(
    readonly harness: Harness,
    private readonly deployment: Deployment,
  ) {
    this.owner = ownerId(deployment);
    this.id = serviceAccountId(deployment);
  }

  async observe(): Promise<ServiceAccountState | undefined> {
    const call = { query: { identifiers: this.id }, reply: z.array(State), needs: 'core_serviceaccount_view' };
    return (await this.harness.call('GET', PATH, call)).find((account) => account.identifier === this.id);
  }

  /** True only when Harness says so; a failed read is no proof. */
  isGone(): Promise<boolean> {
    return this.observe().then(
      (state) => state === undefined,
      () => false,
    );
  }

  /** Whether it carries this deployment's mark. */
  matches(state: ServiceAccountState): boolean {
    return state.tags?.[OWNER_TAG] === this.owner;
  }

  create(): Promise<ServiceAccountState> {
    const { clusterName, stackId } = this.deployment;
    const body = {
      identifier: this.id,
      name: `${shortName(clusterName)}-${this.owner}`,
      email: `${this.id}@service.harness.io`,
      description: `Cluster Orchestrator on ${clusterName}. Managed by ${stackId}; keep its tags.`,
      tags: { [OWNER_TAG]: this.owner },
      accountIdentifier: this.harness.accountId,
    };
    return this.harness.call('POST', PATH, { body, reply: State, needs: 'core_serviceaccount_edit' });
  }

  /** An unmarked account is someone else's, even under our identifier. */
  update(): Promise<ServiceAccountState> {
    throw new UserError(
      `The Harness service account ${this.id} exists but is not marked as this stack's. ` +
        `Delete it, or if it is this stack's, give it the tag ${OWNER_TAG}:${this.owner}.`,
    );
  }

  /** Marks it again, for a caller that has other proof that it is ours. */
  reclaim(state: ServiceAccountState): Promise<ServiceAccountState> {
    return this.setTag(state, OWNER_TAG, this.owner);
  }

  /** Sets or removes one tag, and keeps the others. */
  setTag(state: ServiceAccountState, key: string, value: string | undefined): Promise<ServiceAccountState> {
    const body = { ...state, tags: { ...state.tags, [key]: value } };
    return this.harness.call('PUT', `${PATH}/${this.id}`, { body, reply: State, needs: 'core_serviceaccount_edit' });
  }

  async delete(): Promise<void> {
    await this.harness.call('DELETE', `${PATH}/${this.id}`, {
      reply: z.literal(true),
      needs: 'core_serviceaccount_delete',
    });
  }
}
