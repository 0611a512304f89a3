import * as z from 'zod/mini';
import { type Deployment, ownerId } from '../../contract/deployment';
import { serviceAccountId, shortName } from '../../contract/names';
import { OWNER_TAG } from '../../contract/ownership';
import { UserError } from '../../errors';
import { type Checks, REPAIR_AND_HELM, drifted, ok } from '../../findings';
import type { Harness } from '../api/client';
import { ABSENT, type HarnessObject, type Observation, present } from '../object';
import type { CredentialSpec } from '../specs';

const PATH = '/ng/api/serviceaccount';

const State = z.looseObject({ identifier: z.string(), tags: z.nullish(z.record(z.string(), z.nullable(z.string()))) });
export type ServiceAccountState = z.output<typeof State>;

/** The cluster's identity in Harness. Its tags also record which orchestrators the deployment created. */
export class ServiceAccount implements HarnessObject<ServiceAccountState> {
  readonly id: string;
  private readonly owner: string;

  constructor(
    readonly harness: Harness,
    private readonly spec: Deployment & Pick<CredentialSpec, 'event'>,
  ) {
    this.owner = ownerId(spec);
    this.id = serviceAccountId(spec);
  }

  async observe(): Promise<Observation<ServiceAccountState>> {
    const call = { query: { identifiers: this.id }, reply: z.array(State), needs: 'core_serviceaccount_view' };
    const state = (await this.harness.call('GET', PATH, call)).find((account) => account.identifier === this.id);
    if (!state) return ABSENT;
    const isTagged = state.tags?.[OWNER_TAG] === this.owner;
    return present(state, isTagged ? [] : ['ownership tag'], isTagged || this.spec.event?.hasIssuedPhysicalId === true);
  }

  async create(): Promise<void> {
    const { clusterName, stackId } = this.spec;
    const body = {
      identifier: this.id,
      name: `${shortName(clusterName)}-${this.owner}`,
      email: `${this.id}@service.harness.io`,
      description: `Cluster Orchestrator on ${clusterName}. Managed by ${stackId}; keep its tags.`,
      tags: { [OWNER_TAG]: this.owner },
      accountIdentifier: this.harness.accountId,
    };
    await this.harness.call('POST', PATH, { body, reply: State, needs: 'core_serviceaccount_edit' });
  }

  async update(state: ServiceAccountState): Promise<void> {
    await this.setTag(state, OWNER_TAG, this.owner);
  }

  async delete(): Promise<void> {
    await this.harness.call('DELETE', `${PATH}/${this.id}`, {
      reply: z.literal(true),
      needs: 'core_serviceaccount_delete',
    });
  }

  notOwnedError(): Error {
    return new UserError(
      `The Harness service account ${this.id} exists but is not marked as this stack's. ` +
        `Delete it, or if it is this stack's, give it the tag ${OWNER_TAG}:${this.owner}.`,
    );
  }

  checks(observe: () => Promise<Observation>): Checks {
    return {
      'service account': async () => {
        const { exists, upToDate } = await observe();
        if (!exists) return drifted(`${this.id} is gone`, REPAIR_AND_HELM);
        return upToDate ? ok(this.id) : drifted(`${this.id} has lost its ownership tag`);
      },
    };
  }

  /** True only when Harness says so. A failed read is no proof. */
  isGone(): Promise<boolean> {
    return this.observe().then(
      ({ exists }) => !exists,
      () => false,
    );
  }

  /** Sets or removes one tag, and keeps the others. */
  setTag(state: ServiceAccountState, key: string, value: string | undefined): Promise<ServiceAccountState> {
    const body = { ...state, tags: { ...state.tags, [key]: value } };
    return this.harness.call('PUT', `${PATH}/${this.id}`, { body, reply: State, needs: 'core_serviceaccount_edit' });
  }
}
