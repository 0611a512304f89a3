import { once } from 'es-toolkit';
import { describeSecret } from '../aws/secrets';
import type { DeploymentRecord } from '../contract/record';
import type { Harness } from '../harness/api/client';
import { getOrchestrator } from '../harness/api/orchestrators';
import { daysLeft } from '../harness/api/tokens';
import { type Credential, credentialOf } from '../harness/objects/credential';
import { declaredConfig, differences } from '../harness/objects/savings-config';
import { allSettledOrThrow } from '../runtime/deadline';
import { expiryAlarmDays } from '../schema/derived';
import { readSavings } from '../schema/savings';
import { type Finding, REPAIR, type Verdict, drifted, finding, ok } from './findings';

const REPAIR_AND_HELM = `${REPAIR} Then run Helm again.`;

export interface HarnessInspection {
  readonly findings: Finding[];
  /** Absent when it could not be checked. */
  readonly tokenDaysLeft?: number;
}

/** Looks at each object through the same interface that a deploy converges it by. It writes nothing. */
export async function inspectHarness(
  connection: Promise<Harness>,
  record: DeploymentRecord,
): Promise<HarnessInspection> {
  const credential = once(async () => credentialOf(await connection, record));
  const orchestrator = once(async () => getOrchestrator(await connection, record.orchestratorId));
  const account = once(async () => (await credential()).account.observe());
  const hasKey = once(
    async () => (await account()) !== undefined && (await (await credential()).key.observe()) !== undefined,
  );
  let tokenDaysLeft: number | undefined;

  const findings = await allSettledOrThrow([
    finding('orchestrator', async () =>
      (await orchestrator()) ? ok(record.orchestratorId) : drifted(`${record.orchestratorId} is gone`, REPAIR_AND_HELM),
    ),
    finding('savings settings', async () => {
      const declared = declaredConfig(readSavings(JSON.parse(Buffer.from(record.savings, 'base64').toString())).values);
      if (Object.keys(declared).length === 0) return ok('none are declared');
      const changed = differences((await orchestrator())?.config, declared);
      return changed.length === 0 ? ok('as declared') : drifted(`changed in Harness: ${changed.join(', ')}`);
    }),
    finding('service account', async () => {
      const [{ account: declared }, state] = [await credential(), await account()];
      if (!state) return drifted(`${declared.id} is gone`, REPAIR_AND_HELM);
      return declared.matches(state) ? ok(declared.id) : drifted(`${declared.id} has lost its ownership tag`);
    }),
    finding('role assignment', async () => {
      const { roles } = await credential();
      const binding = `${record.harnessRole} on ${record.harnessResourceGroup}`;
      return roles.matches((await roles.observe()) ?? []) ? ok(binding) : drifted(`not ${binding}`);
    }),
    finding('API key', async () => ((await hasKey()) ? ok('present') : drifted('gone', REPAIR_AND_HELM))),
    finding('stored token', async () => storedToken(await credential())),
    finding('token expiry', async () => {
      const { token } = await credential();
      const held = (await hasKey()) ? await token.heldBy((await token.versions()).AWSCURRENT) : [];
      tokenDaysLeft = held.length > 0 ? Math.max(0, Math.floor(Math.min(...held.map(daysLeft)))) : 0;
      if (held.length === 0) return drifted('there is no token', REPAIR_AND_HELM);
      const detail = `${tokenDaysLeft} days left`;
      return tokenDaysLeft > expiryAlarmDays(record.tokenLifetimeDays)
        ? ok(detail)
        : drifted(detail, `${REPAIR} Then see why the daily run did not renew it.`);
    }),
  ]);
  return { findings, tokenDaysLeft };
}

async function storedToken({ token, account }: Credential): Promise<Verdict> {
  const secret = await describeSecret(account.harness.session, token.secretArn);
  if (!secret)
    return drifted('its secret was deleted', 'Redeploy as "A lost secret" in the troubleshooting page describes.');
  if (secret.isScheduledForDeletion) return drifted('its secret is scheduled for deletion');
  const verdict = await token.check(secret.versions.AWSCURRENT);
  if (verdict === 'works') return ok('works');
  if (verdict === 'forbidden')
    return drifted(
      'valid, but not allowed to list orchestrators',
      'Repair the role assignment, or widen harness_role.',
    );
  return drifted(verdict === 'empty' ? 'its secret is empty' : 'Harness refuses it', REPAIR_AND_HELM);
}
