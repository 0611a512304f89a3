import { sortBy } from 'es-toolkit';
import { UserError, quote } from '../../errors';
import { allSettledOrThrow } from '../../runtime/deadline';
import type { Harness } from '../api/client';
import {
  type Identity,
  type Orchestrator,
  eraseOrchestrator,
  listOrchestrators,
  postOrchestrator,
} from '../api/orchestrators';
import { type HarnessObject, ensure } from './converge';
import { isMarked, markKey, pendingMark } from './orchestrator-marks';
import { lookalikesOf, rivalError, servesCluster } from './rivals';
import type { ServiceAccount, ServiceAccountState } from './service-account';

/** An orchestrator that this deployment creates: marked before it exists, so that any later run can find it. */
export class OwnedOrchestrator implements HarnessObject<Orchestrator> {
  readonly harness: Harness;
  private readonly key: string;
  /** The records that were there before the mark, and so are not the one that it stands for. */
  private earlier = new Map<string, Orchestrator>();
  private lookalikes: Orchestrator[] = [];

  constructor(
    private readonly account: ServiceAccount,
    private readonly identity: Identity,
    private readonly region: string,
  ) {
    this.harness = account.harness;
    this.key = markKey(identity.name, identity.connectorId);
  }

  /** Finds or creates the record. `replacedId` is the one that it will take over from. */
  async acquire(replacedId?: string): Promise<{ record: Orchestrator; marks: ServiceAccountState }> {
    const [records, firstRead] = await allSettledOrThrow([listOrchestrators(this.harness), this.account.observe()]);
    this.lookalikes = await lookalikesOf(this.harness, this.identity, records);
    // Another run of this event may have marked and created between the two reads above.
    const state = this.lookalikes.length > 0 ? await this.account.observe() : firstRead;
    if (!state)
      throw new UserError(
        `The Harness service account ${this.account.id} is gone. Change the option "repair" to put it back.`,
      );

    // Never the replaced record, even if a create has rewritten it: CloudFormation is about to delete that one.
    const found = this.earliest(records.filter((record) => record.id !== replacedId && isMarked(state, record)));
    if (found) return { record: this.lookalikes.find(({ id }) => id === found.id) ?? found, marks: state };
    const rival = this.lookalikes.find(
      (record) => record.id !== replacedId && !isMarked(state, record) && servesCluster(record, this.identity),
    );
    if (rival) throw rivalError(rival);

    this.earlier = new Map(records.map((record) => [record.id, record]));
    const spared = [...this.lookalikes.map(({ id }) => id), ...(replacedId ? [replacedId] : [])];
    const marks = await this.account.setTag(state, this.key, pendingMark(spared));
    return { record: (await ensure(this, true)).state, marks };
  }

  /** Puts the record's id in its mark. */
  async confirm(marks: ServiceAccountState, id: string): Promise<void> {
    if (marks.tags?.[this.key] !== id) await this.account.setTag(marks, this.key, id);
  }

  async observe(): Promise<Orchestrator | undefined> {
    return this.earliest((await listOrchestrators(this.harness)).filter(({ id }) => !this.earlier.has(id)));
  }

  async create(): Promise<Orchestrator> {
    const made = await postOrchestrator(this.harness, this.identity, { region: this.region });
    if (this.earlier.has(made.id) || made.k8s_connector_id !== this.identity.connectorId)
      throw await this.handedBack(made);
    // If Harness lets two runs of one event each make a record, both keep the earlier one.
    const winner = (await this.observe()) ?? made;
    if (winner.id === made.id) return made;
    await this.delete(made);
    return winner;
  }

  delete(record: Orchestrator): Promise<void> {
    return eraseOrchestrator(this.harness, record.id);
  }

  private async handedBack(record: Orchestrator): Promise<UserError> {
    const marks = await this.account.observe();
    if (marks) await this.account.setTag(marks, this.key, undefined);
    const before = this.lookalikes.find(({ id }) => id === record.id);
    const endpoint = before?.user_config?.cluster_endpoint;
    if (before && endpoint) {
      const identity = { name: before.name ?? '', connectorId: before.k8s_connector_id ?? '', endpoint };
      await undoRewrite(this.harness, record, identity, before.user_config ?? {});
    }
    const { name } = this.earlier.get(record.id) ?? record;
    const fix =
      name === this.identity.name
        ? 'Set orchestrator_name to a name that is not in use.'
        : 'Harness keeps one for this connector or endpoint: keep the present settings, or delete that orchestrator first.';
    return new UserError(
      `Harness gave back the existing orchestrator ${quote(name)} (${record.id}) instead of a new one. ${fix}`,
    );
  }

  private earliest(records: Orchestrator[]): Orchestrator | undefined {
    const alike = records.filter((record) => markKey(record.name, record.k8s_connector_id) === this.key);
    return sortBy(alike, ['created_at', 'id'])[0];
  }
}

/** Only a create that matched the record can have changed these fields, so the same call changes them back. */
export async function undoRewrite(
  harness: Harness,
  record: Orchestrator,
  identity: Identity,
  userConfig: object,
): Promise<void> {
  const endpoint = record.user_config?.cluster_endpoint ?? identity.endpoint;
  if (
    record.name === identity.name &&
    record.k8s_connector_id === identity.connectorId &&
    endpoint === identity.endpoint
  )
    return;
  await postOrchestrator(harness, identity, userConfig);
}
