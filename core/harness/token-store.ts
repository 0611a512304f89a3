import { randomBytes } from 'node:crypto';
import { type SecretState, type Stage, describeSecret, readSecret, writeSecret } from '../aws/secrets';
import { ISSUED_TOKEN_ID, secretVersionId, serviceAccountId, tokenIdPrefix } from '../contract/names';
import { UserError } from '../errors';
import { RETRY_BUDGET_MS } from '../runtime/deadline';
import { type Session, helmAdvice } from '../runtime/session';
import { keysIn } from '../secrets';
import type { Harness } from './api/client';
import { type Failure, failedWith } from './api/errors';
import { listOrchestrators } from './api/orchestrators';
import { type Token, Tokens, daysLeft } from './api/tokens';
import type { CredentialEvent, CredentialSpec } from './specs';

/** `forbidden` means that Harness knows the token, but its role is too narrow to list orchestrators. */
export type TokenVerdict = 'works' | 'forbidden' | 'refused' | 'empty';

/** The tokens that a secret version may hold. That is normally one, but could be any if the value was stored by hand. */
export function heldBy(version: string | undefined, all: Token[]): Token[] {
  const named = all.filter((token) => isForVersion(token, version));
  return named.length > 0 ? named : all;
}

/** Whether we issued the token, and neither the secret nor the cluster can still need it. */
export function isUnused(token: Token, all: Token[], versions: SecretState['versions']): boolean {
  const { AWSCURRENT, AWSPREVIOUS, AWSPENDING } = versions;
  const current = all.find((one) => isForVersion(one, AWSCURRENT));
  const isStaged = isForVersion(token, AWSCURRENT) || isForVersion(token, AWSPENDING);
  if (!current || isStaged || !ISSUED_TOKEN_ID.test(token.identifier)) return false;
  if (daysLeft(token) <= 0) return true;
  if (all.some((one) => isForVersion(one, AWSPREVIOUS))) return !isForVersion(token, AWSPREVIOUS);
  // The previous value was written by hand, so the cluster may hold any token from before the current one.
  return AWSPREVIOUS === undefined || (token.createdAt ?? 0) > (current.createdAt ?? 0);
}

function isForVersion(token: Token, version: string | undefined): boolean {
  return version !== undefined && token.identifier.startsWith(tokenIdPrefix(version));
}

/** Keeps the tokens in Harness and the values in Secrets Manager in step, for deploys, rotation and the daily run. */
export class TokenStore {
  readonly tokens: Tokens;
  readonly secretArn: string;
  private readonly lifetimeDays: number;
  private readonly session: Session;

  constructor(
    private readonly harness: Harness,
    spec: CredentialSpec,
  ) {
    this.tokens = new Tokens(harness, serviceAccountId(spec));
    this.secretArn = spec.tokenSecretArn;
    this.lifetimeDays = spec.tokenLifetimeDays;
    this.session = harness.session;
  }

  async versions(): Promise<SecretState['versions']> {
    return (await describeSecret(this.session, this.secretArn))?.versions ?? {};
  }

  /** A token with fewer days left than this is extended. A deploy extends it only for a new lifetime or a repair. */
  renewalThreshold(event?: CredentialEvent): number {
    if (event?.secretVersion && event.changesLifetime) return Infinity;
    return !event || (event.secretVersion && event.isRepair) ? this.lifetimeDays / 3 : -Infinity;
  }

  async renew(version: string | undefined, belowDays = this.renewalThreshold()): Promise<void> {
    for (const token of heldBy(version, await this.tokens.list())) {
      if (daysLeft(token) < belowDays) await this.tokens.extend(token, this.lifetimeDays);
    }
  }

  /** Returns false if Harness refused. */
  async renewInDeploy(event: CredentialEvent): Promise<boolean> {
    const renewal = this.renew((await this.versions()).AWSCURRENT, this.renewalThreshold(event));
    return this.tolerateInUpdate(event, renewal, 'governed', 'rejected');
  }

  /** Issues a token in a deploy, and makes it the current one. */
  async replace(event: CredentialEvent, { prune = true } = {}): Promise<void> {
    const work = async (): Promise<void> => {
      const issuedId = await this.issue(secretVersionId(event.requestId, event.secretVersion), 'AWSCURRENT');
      if (prune) await this.prune(issuedId);
      if (event.secretVersion)
        this.session.log.warn(
          `The stored token could not be kept, so a new one was issued.${helmAdvice(this.session)}`,
        );
    };
    await this.tolerateInUpdate(event, work(), 'governed');
  }

  /** Tries the value that a secret version holds against Harness. */
  async check(version: string | undefined): Promise<TokenVerdict> {
    const value = version && (await readSecret(this.session, this.secretArn, version));
    if (!value) return 'empty';
    if (keysIn(value)[0] !== value) return 'refused';
    return this.tryOut(value, RETRY_BUDGET_MS.none);
  }

  /**
   * Creates a token, tests it and stores it as `version`. Returns its identifier, or `undefined` if another run of
   * the same event stored its own first. A token that is not stored is deleted: nobody could learn its value again.
   */
  async issue(version: string, stage: Stage): Promise<string | undefined> {
    const { id, value } = await this.create(version);
    try {
      await this.test(value);
      await writeSecret(this.session, this.secretArn, version, stage, value);
      return id;
    } catch (error) {
      // If this read fails too, the write may have landed, so the token stays until a later prune.
      const stored = await readSecret(this.session, this.secretArn, version).catch(() => Promise.reject(error));
      if (stored === value) return id;
      await this.tokens.deleteWhere((token) => token.identifier === id);
      if (stored === undefined) throw error;
      return undefined;
    }
  }

  /** Deletes the unused tokens, and those that other runs created for the secret version that `issuedId` won. */
  async prune(issuedId?: string): Promise<void> {
    const prefix = issuedId?.replace(/[0-9a-f]+$/, '');
    const versions = await this.versions();
    await this.tokens.deleteWhere((token, all) =>
      prefix && token.identifier.startsWith(prefix) ? token.identifier !== issuedId : isUnused(token, all, versions),
    );
  }

  /**
   * In an update, Harness's refusal of a token's lifetime is only a warning. It would refuse the rollback too, and no
   * deploy could then lower the lifetime.
   */
  private tolerateInUpdate(event: CredentialEvent, work: Promise<void>, ...refusals: Failure[]): Promise<boolean> {
    return work.then(
      () => true,
      (error: unknown) => {
        if (!event.isUpdate || !failedWith(error, ...refusals)) throw error;
        this.session.log.warn(error.message);
        return false;
      },
    );
  }

  private async create(version: string): Promise<{ id: string; value: string }> {
    // The random part keeps two runs of one event from touching each other's token.
    const id = tokenIdPrefix(version) + randomBytes(4).toString('hex');
    try {
      return { id, value: await this.tokens.create(id, this.lifetimeDays) };
    } catch (error) {
      if (failedWith(error, 'unavailable')) await this.tokens.deleteWhere((token) => token.identifier === id);
      throw error;
    }
  }

  private async test(value: string): Promise<void> {
    const verdict = await this.tryOut(value, RETRY_BUDGET_MS.newPermission);
    if (verdict === 'refused')
      throw new UserError(
        'Harness refused the token that it had just issued. Check for an IP allowlist, then try again.',
      );
    // Harness does not publish which permissions the controller needs, so a narrow role is not an error.
    if (verdict === 'forbidden')
      this.session.log.warn('The token is valid but is not allowed to list orchestrators. Check harness_role.');
  }

  private async tryOut(value: string, waitForRoleMs: number): Promise<TokenVerdict> {
    try {
      await this.session.deadline.retry(
        () => listOrchestrators(this.harness.withKey(value)),
        (error) => (failedWith(error, 'forbidden') ? waitForRoleMs : RETRY_BUDGET_MS.none),
      );
      return 'works';
    } catch (error) {
      if (!failedWith(error, 'forbidden', 'unauthorized')) throw error;
      return error.failure === 'forbidden' ? 'forbidden' : 'refused';
    }
  }
}
