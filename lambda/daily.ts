import { moveStage } from '../core/aws/secrets';
import { readRecord } from '../core/aws/ssm';
import { inspect } from '../core/checks/inspect';
import { METRICS } from '../core/contract/names';
import type { DeploymentRecord } from '../core/contract/record';
import { UserError, refuseIfAny } from '../core/errors';
import { connect } from '../core/harness/api/connect';
import { credentialOf } from '../core/harness/objects/credential';
import { publishMetrics } from '../core/runtime/metrics';
import type { Session } from '../core/runtime/session';

/** Renews the token, then reports. The heartbeat is sent only if all of it could be done, so a blind run raises the alarm. */
export async function runDaily(session: Session, clusterName: string): Promise<void> {
  const record = await readRecord(session, clusterName);
  const problems = await tendToken(session, record).then(
    () => [],
    (error: unknown) => (error instanceof UserError ? error.problems : Promise.reject(error)),
  );
  if (!record.monitoring) return refuseIfAny(problems);

  const { findings, tokenDaysLeft } = await inspect(session, record);
  const drift = findings.filter(({ state }) => state === 'drifted');
  for (const { check, detail, fix } of drift) session.log.warn(`${check}: ${detail}. ${fix}`);
  const failures = [...problems, ...findings.filter(({ state }) => state === 'unchecked').map(({ detail }) => detail)];
  publishMetrics(session.log, clusterName, {
    [METRICS.drift]: drift.length,
    ...(tokenDaysLeft === undefined ? {} : { [METRICS.daysLeft]: tokenDaysLeft }),
    ...(failures.length > 0 ? {} : { [METRICS.heartbeat]: 1 }),
  });
  refuseIfAny(failures);
}

async function tendToken(session: Session, record: DeploymentRecord): Promise<void> {
  const { account, key, token } = credentialOf(await connect(session, record.harnessAccountId), record);
  const { AWSCURRENT: current, AWSPENDING: pending } = await token.versions();
  if (record.tokenRotationDays > 0 && pending && pending !== current) {
    // Secrets Manager starts no rotation while a failed one's label remains.
    session.log.warn(`Clearing the unfinished rotation ${pending}, so that the next one can start.`);
    await moveStage(session, token.secretArn, 'AWSPENDING', pending);
  }
  if (record.tokenRenewal && (await account.observe()) && (await key.observe())) await token.renew(current);
}
