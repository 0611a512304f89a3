import { describeSecret, restoreSecret } from '../../core/aws/secrets';
import { digest } from '../../core/contract/digest';
import { serviceAccountId } from '../../core/contract/names';
import { UserError } from '../../core/errors';
import { connect } from '../../core/harness/api/connect';
import { type Failure, failedWith } from '../../core/harness/api/errors';
import { ensure, erase } from '../../core/harness/objects/converge';
import { type Credential, credentialOf } from '../../core/harness/objects/credential';
import { eraseMarked, markKeys } from '../../core/harness/objects/orchestrator-marks';
import { allSettledOrThrow } from '../../core/runtime/deadline';
import type { Session } from '../../core/runtime/session';
import { type Request, type Resource, deploymentOf, optionsOf } from '../cloudformation/resource';

function accountIdOf(request: Request<'credential'>): string {
  return serviceAccountId(deploymentOf(request));
}

/** It follows from the secret alone, so nothing else can replace the credential. */
function physicalIdOf(request: Request<'credential'>): string {
  return `credential1|${accountIdOf(request)}`;
}

async function open(session: Session, request: Request<'credential'>): Promise<Credential> {
  const options = optionsOf('credential', request.properties);
  return credentialOf(await connect(session, request.properties.HarnessAccountId), {
    ...deploymentOf(request),
    harnessRole: options.harness_role,
    harnessResourceGroup: options.harness_resource_group,
    tokenLifetimeDays: options.token_lifetime_days,
  });
}

/**
 * Keeps the stored token while it works, whether a deploy or a rotation put it there. In an update, Harness's refusal
 * of a token's life is only a warning: the rollback would be refused too, and no deploy could then lower the life.
 */
async function convergeToken(
  { token }: Credential,
  session: Session,
  request: Request<'credential'>,
  current?: string,
): Promise<void> {
  const now = optionsOf('credential', request.properties);
  const old = optionsOf('credential', request.oldProperties ?? request.properties);
  const isAccepted = (work: Promise<unknown>, ...refusals: Failure[]): Promise<boolean> =>
    work.then(
      () => true,
      (error: unknown) => {
        if (!request.oldProperties || !failedWith(error, ...refusals)) throw error;
        session.log.warn(error.message);
        return false;
      },
    );

  if (current) {
    if (now.token_lifetime_days !== old.token_lifetime_days)
      await isAccepted(token.renew(current, Infinity), 'governed', 'rejected');
    const lastsOn = now.repair === old.repair || (await isAccepted(token.renew(current), 'governed', 'rejected'));
    if (lastsOn && ['works', 'forbidden'].includes(await token.check(current))) return token.prune();
  }
  const reissue = async (): Promise<void> => {
    await token.prune(await token.issue(versionFor(request, current), 'AWSCURRENT'));
    if (current) session.log.warn('The stored token could not be kept, so a new one was issued. Run Helm again.');
  };
  await isAccepted(reissue(), 'governed');
}

/** The same for every run of one event, so that only one of them can store a token. */
function versionFor(request: Request, current: string | undefined): string {
  return digest(32, request.requestId, current);
}

async function eraseAll({ account, roles, key }: Credential, hasIssuedPhysicalId: boolean): Promise<void> {
  const state = await account.observe();
  if (state && !hasIssuedPhysicalId && !account.matches(state)) return;
  // A create that failed for want of a permission could not have made what that permission guards.
  // Stopping here would strand the service account.
  const unlessForbidden = (error: unknown): void => {
    if (hasIssuedPhysicalId || !failedWith(error, 'forbidden')) throw error;
    account.harness.session.log.warn(error.message);
  };
  if (state) {
    // An orchestrator whose own delete failed in an update's cleanup is known only by its mark, which goes with the account.
    for (const mark of markKeys(state)) await eraseMarked(account, state, mark);
    await erase(key).catch(unlessForbidden);
  }
  // Bindings outlive their service account, so they are looked for even when it is gone.
  await erase(roles).catch(async (error: unknown) => {
    unlessForbidden(error);
    await roles.deleteDeclaredUnseen().catch(unlessForbidden);
  });
  if (state) await erase(account);
}

/** The service account, its role assignment, its API key, and the token in the secret. */
export const resource: Resource<'credential'> = {
  async put(session, request) {
    const arn = request.properties.TokenSecretArn;
    const hasIssuedPhysicalId = request.physicalId === physicalIdOf(request);
    const [credential, secret] = await allSettledOrThrow([open(session, request), describeSecret(session, arn)]);
    const { account, roles, key } = credential;
    if (!secret && !hasIssuedPhysicalId)
      throw new UserError(`The token's secret ${arn} is gone, so nothing was created. Deploy again.`);
    if (secret?.isScheduledForDeletion) await restoreSecret(session, arn);

    const known = hasIssuedPhysicalId ? await account.observe() : undefined;
    if (known && !account.matches(known)) await account.reclaim(known);
    const isNew = !known && (await ensure(account)).isNew;
    try {
      const [, { isNew: isKeyNew }] = await allSettledOrThrow([ensure(roles, isNew), ensure(key, isNew)]);
      const current = secret?.versions.AWSCURRENT;
      if (!secret)
        session.log.warn(
          `The token's secret ${arn} was deleted and cannot be put back. The cluster's copy of the token is untouched.`,
        );
      // A new key has no token to keep or to prune, which saves a first deploy two round trips.
      else if (isKeyNew && !current) await credential.token.issue(versionFor(request, current), 'AWSCURRENT');
      else await convergeToken(credential, session, request, current);
    } catch (error) {
      // A delete that overtook this run has taken the account, but not a binding made since.
      if (await account.isGone()) await erase(roles);
      throw error;
    }
    return { physicalId: physicalIdOf(request), data: { TokenSecretArn: arn } };
  },

  async delete(session, request) {
    await eraseAll(await open(session, request), request.physicalId === physicalIdOf(request));
  },

  remains: (request) => `the Harness service account ${accountIdOf(request)}, with its role binding, API key and token`,
};
