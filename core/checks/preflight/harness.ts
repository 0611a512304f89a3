import type { Deployment } from '../../contract/deployment';
import { orchestratorName } from '../../contract/names';
import type { PreflightState } from '../../contract/preflight-state';
import { UserError } from '../../errors';
import { connect } from '../../harness/api/connect';
import { couldBeIdentifier, resolveConnector } from '../../harness/api/connectors';
import { type Identity, listOrchestrators } from '../../harness/api/orchestrators';
import { isMarked } from '../../harness/objects/orchestrator-marks';
import { adoptable, checkAdoption, lookalikesOf, rivalError, servesCluster } from '../../harness/objects/rivals';
import { ServiceAccount } from '../../harness/objects/service-account';
import { allSettledOrThrow } from '../../runtime/deadline';
import type { Session } from '../../runtime/session';
import type { Options } from '../../schema/options';
import type { Checklist } from './checklist';

export interface HarnessQuestion {
  readonly options: Options;
  readonly deployment: Deployment;
  readonly settled?: PreflightState;
  readonly endpoint: Promise<string | undefined>;
}

export async function checkHarness(
  session: Session,
  list: Checklist,
  question: HarnessQuestion,
): Promise<Pick<PreflightState, 'accountId' | 'connectorId'> | undefined> {
  const { options, settled } = question;
  if (settled && (options.harness_account_id ?? settled.accountId) !== settled.accountId) {
    throw new UserError(
      `harness_account_id: the account cannot change from ${settled.accountId}. Put it back; to move, delete this deployment and make a new one.`,
    );
  }
  const harness = await connect(session, options.harness_account_id ?? settled?.accountId);
  const typed = options.ccm_k8s_connector_id;
  const resolve = (): Promise<string> => resolveConnector(harness, typed);
  const [resolved, records, marks, endpoint = ''] = await allSettledOrThrow([
    couldBeIdentifier(typed) ? list.verify('the connector', resolve) : list.need(resolve),
    list.verify('for other orchestrators', () => listOrchestrators(harness)),
    // Not a mere check: a key that cannot read the marks could not undo a failed create either.
    list.need(() => new ServiceAccount(harness, question.deployment).observe()),
    question.endpoint,
  ]);
  const identity: Identity = { name: orchestratorName(options), connectorId: resolved ?? typed, endpoint };

  if (options.adopt_orchestrator_id) {
    const id = options.adopt_orchestrator_id;
    if (endpoint)
      await list.verify('the orchestrator to adopt', async () =>
        checkAdoption(await adoptable(harness, id), identity, typed),
      );
  } else if (records && identity.connectorId !== settled?.connectorId) {
    await list.verify('for other orchestrators', async () => {
      // The Terraform module passes the connector on as it was typed, even a name.
      const alike = [
        ...records.filter((record) => record.k8s_connector_id === typed),
        ...(await lookalikesOf(harness, identity, records)),
      ];
      const isRival = (record: (typeof alike)[number]): boolean =>
        record.k8s_connector_id === typed || servesCluster(record, identity);
      const rival = alike.find(
        (record) => isRival(record) && !isMarked(marks, record) && record.k8s_connector_id !== settled?.connectorId,
      );
      if (rival) throw rivalError(rival);
    });
  }
  return resolved || couldBeIdentifier(typed)
    ? { accountId: harness.accountId, connectorId: identity.connectorId }
    : undefined;
}
