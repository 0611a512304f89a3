import type { Harness } from '../../core/harness/api/client';
import { connect } from '../../core/harness/api/connect';
import { HarnessError, failedWith } from '../../core/harness/api/errors';
import {
  type Identity,
  type Orchestrator,
  eraseOrchestrator,
  getOrchestrator,
  putConfig,
  setPaused,
} from '../../core/harness/api/orchestrators';
import { eraseMarked, markKey } from '../../core/harness/objects/orchestrator-marks';
import { OwnedOrchestrator, undoRewrite } from '../../core/harness/objects/owned-orchestrator';
import { adoptable } from '../../core/harness/objects/rivals';
import { declaredConfig, differences, overlay } from '../../core/harness/objects/savings-config';
import { ServiceAccount } from '../../core/harness/objects/service-account';
import { allSettledOrThrow } from '../../core/runtime/deadline';
import type { Session } from '../../core/runtime/session';
import { type Savings, readSavings } from '../../core/schema/savings';
import { type Given, type Request, type Resource, deploymentOf, optionsOf, regionOf } from '../cloudformation/resource';

/** The physical id: which record, how we came by it, and the mark of the name and connector that it was for. */
interface Held {
  readonly id: string;
  readonly origin: 'created' | 'adopted';
  readonly mark: string;
}

const VERSION = 'orchestrator1';
const encode = ({ id, origin, mark }: Held): string => [VERSION, id, origin, mark].join('|');

function decode(physicalId: string): Held | undefined {
  const [version, id = '', origin, mark = ''] = physicalId.split('|');
  return version === VERSION ? { id, origin: origin === 'created' ? 'created' : 'adopted', mark } : undefined;
}

const identityOf = (given: Given<'orchestrator'>): Identity => ({
  name: given.Name,
  connectorId: given.ConnectorId,
  endpoint: given.ClusterEndpoint,
});
const markOf = (given: Given<'orchestrator'>): string => markKey(given.Name, given.ConnectorId);

async function open(session: Session, request: Request<'orchestrator'>): Promise<ServiceAccount> {
  return new ServiceAccount(await connect(session, request.properties.HarnessAccountId), deploymentOf(request));
}

async function applySavings(
  harness: Harness,
  record: Orchestrator,
  savings: Savings,
  pausedBefore: boolean | undefined,
): Promise<void> {
  const declared = declaredConfig(savings);
  if (differences(record.config, declared).length > 0) {
    const config = overlay(record.config, declared);
    await putConfig(harness, record.id, config).catch((error: unknown) => {
      if (!failedWith(error, 'rejected') || config.spot_distribution !== 'None') throw error;
      throw new HarnessError(
        `${error.message} Its Spot distribution is None: declare savings.spot_distribution.`,
        error.failure,
      );
    });
  }
  // The paused state cannot be read back, so sending it unchanged would undo a pause made by hand.
  if (savings.paused !== undefined && savings.paused !== pausedBefore)
    await setPaused(harness, record.id, savings.paused);
}

/** Deletes what a mark covers, and then the mark. With `onlyId`, a mark that a successor has taken over is left alone. */
async function dropMark(account: ServiceAccount, key: string, onlyId?: string): Promise<void> {
  const state = await account.observe();
  const mark = state?.tags?.[key];
  if (!state || !mark || (onlyId !== undefined && mark !== onlyId)) return;
  if (onlyId === undefined) await eraseMarked(account, state, key);
  await account.setTag(state, key, undefined);
}

/** Updates the record that the physical id names. False if it is gone and should be made again. */
async function keep(
  account: ServiceAccount,
  request: Request<'orchestrator'>,
  held: Held,
  savings: Savings,
): Promise<boolean> {
  const { harness } = account;
  const { properties, oldProperties = properties } = request;
  // Other old properties under the same physical id mean that a replacement failed, perhaps half-way.
  const isRollback = markOf(oldProperties) !== held.mark;
  if (isRollback) await dropMark(account, markOf(oldProperties));

  const [record, marks] = await allSettledOrThrow([getOrchestrator(harness, held.id), account.observe()]);
  if (!record) {
    if (!optionsOf('orchestrator', properties).adopt_orchestrator_id) return false;
    harness.session.log.warn(
      `The adopted orchestrator ${held.id} is gone. Remove adopt_orchestrator_id to create a new one.`,
    );
    return true;
  }
  if (isRollback && held.origin === 'created')
    await undoRewrite(harness, record, identityOf(properties), record.user_config ?? {});
  if (marks && held.origin === 'created' && marks.tags?.[held.mark] !== held.id)
    await account.setTag(marks, held.mark, held.id);
  await applySavings(
    harness,
    record,
    savings,
    isRollback ? savings.paused : readSavings(oldProperties.Savings).values.paused,
  );
  return true;
}

async function acquire(
  account: ServiceAccount,
  request: Request<'orchestrator'>,
  savings: Savings,
  replaced?: Held,
): Promise<Held> {
  const { harness } = account;
  const identity = identityOf(request.properties);
  const mark = markOf(request.properties);
  const adoptId = optionsOf('orchestrator', request.properties).adopt_orchestrator_id;
  if (adoptId) {
    await applySavings(harness, await adoptable(harness, adoptId), savings, undefined);
    return { id: adoptId, origin: 'adopted', mark };
  }
  const owned = new OwnedOrchestrator(account, identity, regionOf(request));
  const { record, marks } = await owned.acquire(replaced?.id);
  try {
    await allSettledOrThrow([owned.confirm(marks, record.id), applySavings(harness, record, savings, undefined)]);
  } catch (error) {
    // A delete that overtook this run has taken the marks, so nothing else can find this record.
    if (await account.isGone()) await owned.delete(record);
    throw error;
  }
  if (replaced) harness.session.log.warn(`The orchestrator is now ${record.id}. Run Helm again.`);
  return { id: record.id, origin: 'created', mark };
}

/** The orchestrator's record and its savings settings. A new physical id makes CloudFormation delete the old record, last. */
export const resource: Resource<'orchestrator'> = {
  async put(session, request) {
    const account = await open(session, request);
    const savings = readSavings(request.properties.Savings).values;
    const adoptId = optionsOf('orchestrator', request.properties).adopt_orchestrator_id;
    const before = decode(request.physicalId);
    const isSame =
      before !== undefined && (adoptId ? adoptId === before.id : before.mark === markOf(request.properties));
    const held =
      isSame && (await keep(account, request, before, savings))
        ? before
        : await acquire(account, request, savings, before);
    return {
      physicalId: encode(held),
      data: { OrchestratorId: held.id, DeclaredSavings: Buffer.from(JSON.stringify(savings)).toString('base64') },
    };
  },

  async delete(session, request) {
    const held = decode(request.physicalId);
    const options = optionsOf('orchestrator', request.properties);
    if (held ? held.origin === 'adopted' && !options.own_adopted : options.adopt_orchestrator_id) return;
    const account = await open(session, request);
    if (held) await eraseOrchestrator(account.harness, held.id);
    await dropMark(account, held?.mark ?? markOf(request.properties), held?.id);
  },

  remains: ({ properties, physicalId }) =>
    `the Harness orchestrator ${properties.Name} ${decode(physicalId)?.id ?? ''}`.trim(),
};
