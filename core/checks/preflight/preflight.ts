import { networkOf } from '../../aws/eks';
import { type Deployment, ownerId } from '../../contract/deployment';
import { harnessInputs, orchestratorInputs } from '../../contract/input-digests';
import type { PreflightState } from '../../contract/preflight-state';
import { UserError, quote, refuseIfAny } from '../../errors';
import { sameEndpoint } from '../../harness/api/orchestrators';
import { allSettledOrThrow } from '../../runtime/deadline';
import type { Session } from '../../runtime/session';
import { type Options, listedIds } from '../../schema/options';
import { Checklist } from './checklist';
import { checkAccessEntry, endpointOf, findCluster, oidcProviderOf, pinAmi } from './cluster';
import { checkHarness } from './harness';
import { checkClusterAccess, refuseUnsafeInstall } from './installer';

export interface Change {
  readonly deployment: Deployment;
  readonly options: Options;
  /** The options before this update, and what the preflight last accepted. Both are absent in a create. */
  readonly old?: Options;
  readonly state?: PreflightState;
  /** The stack was deployed by release 1.0.0, and this update upgrades it. */
  readonly isFromFirstRelease?: boolean;
}

/** Discovers the options that were left out, and throws with every problem that it finds. It writes nothing. */
export async function preflight(session: Session, change: Change): Promise<Omit<PreflightState, 'allInputs'>> {
  const { options, old, state } = change;
  refuseUnsafe(change);
  refuseUnsafeInstall(options, old, change.isFromFirstRelease === true);
  const list = new Checklist(session);
  const cluster = findCluster(session, list, options);
  const endpoint = cluster.then((found) => list.need(async () => endpointOf(session, options, found)));
  const skipsHarness = state?.harnessInputs === harnessInputs(options);

  const [harness, oidcArn = '', pins = []] = await allSettledOrThrow([
    skipsHarness ? state : list.need(() => checkHarness(session, list, { ...change, endpoint })),
    cluster.then((found) => list.need(() => oidcProviderOf(session, list, options, found))),
    cluster.then(async (found) => {
      await list.need(async () => checkClusterAccess(options, found));
      await list.need(async () => checkAccessEntry(options, old, found));
      const pinned = await list.need(() => pinAmi(session, options, found, state?.pins ?? []));
      const discovered = [...(options.tag_cluster_network ? networkOf(found) : []), pinned?.[0]?.ami];
      await list.verify('the subnets, security groups and AMIs', () => checkNewIds(session, change, discovered));
      return pinned;
    }),
    endpoint,
  ]);
  const found = await endpoint;
  const isSameEndpoint = sameEndpoint(found, state?.endpoint);
  if (state && harness && found && list.problems.length === 0) {
    refuseSilentReplacement(change, state, [
      ...(harness.connectorId === state.connectorId
        ? []
        : [`the connector (${state.connectorId} to ${harness.connectorId})`]),
      ...(isSameEndpoint ? [] : [`the endpoint (${state.endpoint} to ${found})`]),
    ]);
  }
  refuseIfAny(list.problems);
  return {
    clusterName: options.cluster_name,
    accountId: harness!.accountId,
    connectorId: harness!.connectorId,
    endpoint: isSameEndpoint ? state!.endpoint : found!,
    oidcArn,
    pins,
    harnessInputs: harnessInputs(options),
    orchestratorInputs: orchestratorInputs(options),
  };
}

function refuseUnsafe({ options, old, state }: Change): void {
  if (state && options.cluster_name !== state.clusterName) {
    throw new UserError(
      `cluster_name: this deployment serves ${quote(state.clusterName)} and cannot move to ${quote(options.cluster_name)}. ` +
        'Put the name back, and give the other cluster a new stack or construct.',
    );
  }
  if (options.own_adopted && (!state || adoptsAnother(options, old))) {
    throw new UserError(
      'own_adopted: in the deploy that adopts, a rollback would then delete what was there before. Deploy without it, then set it.',
    );
  }
}

function adoptsAnother(options: Options, old: Options | undefined): boolean {
  return options.adopt_orchestrator_id !== undefined && options.adopt_orchestrator_id !== old?.adopt_orchestrator_id;
}

function refuseSilentReplacement({ options, old }: Change, state: PreflightState, changed: string[]): void {
  if (changed.length === 0 || adoptsAnother(options, old) || orchestratorInputs(options) !== state.orchestratorInputs)
    return;
  throw new UserError(
    `Changing ${changed.join(' and ')} needs a new orchestrator, which loses its history and needs a new Helm run. ` +
      'To go ahead, change orchestrator_name too.',
  );
}

/** Ids that were accepted before are not checked again: one deleted since must not block an unrelated update. */
async function checkNewIds(session: Session, change: Change, discovered: (string | undefined)[]): Promise<void> {
  const { deployment, options, old, state } = change;
  const accepted = new Set([...(old ? listedIds(old) : []), state?.pins[0]?.ami]);
  const ids = [...new Set([...listedIds(options), ...discovered])].filter(
    (id): id is string => Boolean(id) && !accepted.has(id),
  );
  if (ids.length === 0) return;
  const { checkTaggable } = await import('./taggable');
  await checkTaggable(session, ids, options.cluster_name, ownerId(deployment));
}
