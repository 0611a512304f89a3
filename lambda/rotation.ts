import { moveStage } from '../core/aws/secrets';
import { readRecord } from '../core/aws/ssm';
import { UserError, messageOf } from '../core/errors';
import { connect } from '../core/harness/api/connect';
import { credentialOf } from '../core/harness/objects/credential';
import type { StoredToken } from '../core/harness/objects/stored-token';
import type { Session } from '../core/runtime/session';

export interface RotationEvent {
  readonly Step: 'createSecret' | 'setSecret' | 'testSecret' | 'finishSecret';
  readonly SecretId: string;
  readonly ClientRequestToken: string;
}

/** One of Secrets Manager's four steps. Each looks before it acts, so a repeated one does nothing more. */
export async function rotate(session: Session, clusterName: string, event: RotationEvent): Promise<void> {
  const record = await readRecord(session, clusterName);
  if (event.SecretId !== record.tokenSecretArn)
    throw new UserError(`This function rotates only ${record.tokenSecretArn}.`);
  // Harness accepts a token from the moment that it issues it.
  if (event.Step === 'setSecret') return;

  const { token } = credentialOf(await connect(session, record.harnessAccountId), record);
  const version = event.ClientRequestToken;
  const { AWSCURRENT: current, AWSPENDING: pending } = await token.versions();
  if (version === current) return event.Step === 'finishSecret' ? token.prune() : undefined;
  if (version !== pending)
    throw new UserError(`Version ${version} of the token's secret is not pending, so this rotation is over.`);

  const verdict = await token.check(version);
  if (event.Step === 'createSecret') return verdict === 'empty' ? createPending(token, version) : undefined;
  // Setting up a schedule tests a temporary version that no step has filled.
  const tested = verdict === 'empty' && event.Step === 'testSecret' ? await token.check(current) : verdict;
  if (tested === 'empty' || tested === 'refused')
    throw new UserError('The new token does not work, so the current one stays. Rotate again.');
  if (event.Step === 'testSecret') return;

  // The cluster may hold the outgoing token until the next rotation.
  await token.renew(current, record.tokenRotationDays + 1).catch((error) => session.log.warn(messageOf(error)));
  await moveStage(session, token.secretArn, 'AWSCURRENT', current, version).catch(async (error) => {
    if ((await token.versions()).AWSCURRENT !== version) throw error;
  });
  await token.prune();
}

async function createPending(token: StoredToken, version: string): Promise<void> {
  // First, since a key holds only a few tokens and abandoned rotations may have left some.
  await token.prune();
  await token.prune(await token.issue(version, 'AWSPENDING'));
}
