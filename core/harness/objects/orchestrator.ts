import { compact, differenceBy } from 'es-toolkit';
import { excludedByPendingTag, pendingTagValue } from '../../contract/ownership';
import type { OrchestratorPhysicalId } from '../../contract/physical-ids';
import { UserError, quote } from '../../errors';
import { type Checks, REPAIR_AND_HELM, drifted, ok } from '../../findings';
import { allSettledOrThrow } from '../../runtime/deadline';
import type { Harness } from '../api/client';
import { HarnessError, failedWith } from '../api/errors';
import {
  type OrchestratorState,
  deleteOrchestrator,
  getOrchestrator,
  listOrchestrators,
  pauseAndDelete,
  postOrchestrator,
  putConfig,
  readSimilar,
  setPaused,
} from '../api/orchestrators';
import { declaredConfig, differences, overlay } from '../api/savings-config';
import { ABSENT, type HarnessObject, type Observation, present } from '../object';
import {
  type Plan,
  earliest,
  isClaimed,
  isRewritten,
  nothingToAdoptError,
  planChange,
  refuseConflict,
  tagKeyOf,
} from '../orchestrator-plan';
import type { OrchestratorSpec } from '../specs';
import { ServiceAccount, type ServiceAccountState } from './service-account';

interface State {
  readonly orchestrator: OrchestratorState;
  /** The service account, which holds the ownership tag. It is not read for an adopted orchestrator. */
  readonly account?: ServiceAccountState;
}

/** What existed when the pending ownership tag was written. None of it can be the new orchestrator. */
interface Before {
  readonly listed: OrchestratorState[];
  readonly similar: OrchestratorState[];
  readonly account: ServiceAccountState;
}

/** The orchestrator and its savings settings. Its ownership tag is written before it exists, so any later run finds it. */
export class Orchestrator implements HarnessObject<State> {
  /** After a create, its target is the new orchestrator. */
  plan: Plan;
  private readonly account: ServiceAccount;
  private before?: Before;

  constructor(
    readonly harness: Harness,
    private readonly spec: OrchestratorSpec,
  ) {
    this.account = new ServiceAccount(harness, spec);
    this.plan = planChange(spec);
  }

  async observe(): Promise<Observation<State>> {
    const { target } = this.plan;
    if (!target) return ABSENT;
    const [orchestrator, account] = await allSettledOrThrow([
      getOrchestrator(this.harness, target.id),
      target.origin === 'created' ? this.account.observe() : ABSENT,
    ]);
    return orchestrator ? this.compare({ orchestrator, account: account.state }, target) : ABSENT;
  }

  async create(): Promise<Observation<State> | void> {
    const { adoptId, deployed, identity, savings } = this.spec;
    if (adoptId) {
      if (adoptId !== deployed?.id) throw nothingToAdoptError(adoptId, this.harness.accountId);
      return this.harness.session.log.warn(
        `The adopted orchestrator ${adoptId} is gone. Remove adopt_orchestrator_id to create a new one.`,
      );
    }
    const state = await (this.before ? this.resume(this.before) : this.findOrStart());
    const target = { id: state.orchestrator.id, origin: 'created', tagKey: tagKeyOf(identity) } as const;
    this.plan = { target, paused: savings.paused };
    return this.compare(state, target);
  }

  async update({ orchestrator, account }: State, diff: readonly string[]): Promise<void> {
    const { harness, plan, spec } = this;
    // Only a create that matched this orchestrator can have rewritten it, so the same call writes it back.
    if (diff.includes('identity')) await postOrchestrator(harness, spec.identity, orchestrator.user_config ?? {});
    try {
      await allSettledOrThrow([
        account && diff.includes('ownership tag') && this.account.setTag(account, plan.target!.tagKey, orchestrator.id),
        this.applySavings(orchestrator),
      ]);
    } catch (error) {
      // A delete that overtook this create has removed the ownership tag, so nothing else could find the orchestrator.
      const isNew = !spec.adoptId && orchestrator.id !== spec.deployed?.id;
      if (isNew && (await this.account.isGone())) await deleteOrchestrator(harness, orchestrator.id);
      throw error;
    }
  }

  delete({ orchestrator }: State): Promise<void> {
    return pauseAndDelete(this.harness, orchestrator.id);
  }

  checks(observe: () => Promise<Observation<State>>): Checks {
    const id = this.plan.target?.id ?? '';
    const declared = declaredConfig(this.spec.savings);
    return {
      orchestrator: async () => ((await observe()).exists ? ok(id) : drifted(`${id} is gone`, REPAIR_AND_HELM)),
      'savings settings': async () => {
        if (Object.keys(declared).length === 0) return ok('none are declared');
        const changed = differences((await observe()).state?.orchestrator.config, declared);
        return changed.length === 0 ? ok('as declared') : drifted(`changed in Harness: ${changed.join(', ')}`);
      },
    };
  }

  private compare(state: State, { id, origin, tagKey }: OrchestratorPhysicalId): Observation<State> {
    const { orchestrator, account } = state;
    const isCreated = origin === 'created';
    const diff = [
      isCreated && this.plan.abandonedTagKey && isRewritten(orchestrator, this.spec.identity) && 'identity',
      account && account.tags?.[tagKey] !== id && 'ownership tag',
      this.plan.paused !== undefined && 'paused',
      ...differences(orchestrator.config, declaredConfig(this.spec.savings)),
    ];
    return present(state, compact(diff), isCreated || this.spec.ownsAdopted === true);
  }

  private async applySavings({ id, config: current }: OrchestratorState): Promise<void> {
    const declared = declaredConfig(this.spec.savings);
    if (differences(current, declared).length > 0) {
      const config = overlay(current, declared);
      await putConfig(this.harness, id, config).catch((error: unknown) => {
        if (!failedWith(error, 'rejected') || config.spot_distribution !== 'None') throw error;
        throw new HarnessError(
          `${error.message} Its Spot distribution is None: declare savings.spot_distribution.`,
          error.failure,
        );
      });
    }
    if (this.plan.paused !== undefined) await setPaused(this.harness, id, this.plan.paused);
  }

  /** Finds the orchestrator that an earlier run created, or else writes the pending tag and creates one. */
  private async findOrStart(): Promise<State> {
    const { identity, deployed } = this.spec;
    const [listed, firstRead] = await allSettledOrThrow([listOrchestrators(this.harness), this.account.observe()]);
    const similar = await readSimilar(this.harness, identity, listed);
    // Another run of this event may have tagged and created between the two reads above.
    const { state: account } = similar.length > 0 ? await this.account.observe() : firstRead;
    if (!account)
      throw new UserError(
        `The Harness service account ${this.account.id} is gone. Change the option "repair" to put it back.`,
      );

    // CloudFormation is about to delete the replaced orchestrator, so it is never taken, even if a create rewrote it.
    const isNotReplaced = ({ id }: OrchestratorState): boolean => id !== deployed?.id;
    const found = earliest(
      listed.filter((one) => isNotReplaced(one) && isClaimed(one, account)),
      identity,
    );
    if (found) return { orchestrator: similar.find(({ id }) => id === found.id) ?? found, account };
    refuseConflict(similar.filter(isNotReplaced), identity, account);

    const pending = pendingTagValue(compact([...similar.map(({ id }) => id), deployed?.id]));
    this.before = { listed, similar, account: await this.account.setTag(account, tagKeyOf(identity), pending) };
    return this.post(this.before);
  }

  /** The reply to an earlier POST was lost, so the orchestrator may exist already. */
  private async resume(before: Before): Promise<State> {
    const orchestrator = await this.findNew(before);
    return orchestrator ? { orchestrator, account: before.account } : this.post(before);
  }

  private async post(before: Before): Promise<State> {
    const { identity, region } = this.spec;
    const made = await postOrchestrator(this.harness, identity, { region });
    if (before.listed.some(({ id }) => id === made.id) || made.k8s_connector_id !== identity.connectorId)
      throw await this.giveBack(made, before);
    const winner = (await this.findNew(before)) ?? made;
    if (winner.id !== made.id) await deleteOrchestrator(this.harness, made.id);
    return { orchestrator: winner.id === made.id ? made : winner, account: before.account };
  }

  private async findNew({ listed }: Before): Promise<OrchestratorState | undefined> {
    const added = differenceBy(await listOrchestrators(this.harness), listed, ({ id }) => id);
    return earliest(added, this.spec.identity);
  }

  /** Harness answered the create with an existing orchestrator. This drops our claim and undoes any rewrite. */
  private async giveBack(returned: OrchestratorState, { listed, similar }: Before): Promise<UserError> {
    const { identity } = this.spec;
    const { state: account } = await this.account.observe();
    if (account) await this.account.setTag(account, tagKeyOf(identity), undefined);
    const original = similar.find(({ id }) => id === returned.id);
    const endpoint = original?.user_config?.cluster_endpoint;
    if (original && endpoint) {
      const theirs = { name: original.name ?? '', connectorId: original.k8s_connector_id ?? '', endpoint };
      if (isRewritten(returned, theirs)) await postOrchestrator(this.harness, theirs, original.user_config ?? {});
    }
    const { name } = listed.find(({ id }) => id === returned.id) ?? returned;
    const fix =
      name === identity.name
        ? 'Set orchestrator_name to a name that is not in use.'
        : 'Harness keeps one for this connector or endpoint: keep the present settings, or delete that orchestrator first.';
    return new UserError(
      `Harness gave back the existing orchestrator ${quote(name)} (${returned.id}) instead of a new one. ${fix}`,
    );
  }
}

/** Deletes the orchestrators that one ownership tag claims. The tag is all that a failed create leaves to go by. */
export async function deleteClaimed(harness: Harness, account: ServiceAccountState, tagKey: string): Promise<void> {
  const value = account.tags?.[tagKey];
  if (!value) return;
  const claimed = excludedByPendingTag(value)
    ? (await listOrchestrators(harness)).filter((one) => isClaimed(one, account, [tagKey]))
    : [{ id: value }];
  for (const { id } of claimed) await deleteOrchestrator(harness, id);
}
