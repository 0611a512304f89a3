import { type SecretState, type Stage, describeSecret, readSecret, writeSecret } from '../../aws/secrets';
import { UserError } from '../../errors';
import { RETRY_BUDGET_MS } from '../../runtime/deadline';
import type { Session } from '../../runtime/session';
import type { Harness } from '../api/client';
import { keysIn } from '../../secrets';
import { HarnessError, failedWith } from '../api/errors';
import { listOrchestrators } from '../api/orchestrators';
import { type Token, Tokens, daysLeft, isForVersion, isIssuedByUs, newTokenId } from '../api/tokens';
import type { ApiKey } from './api-key';

/** The cluster's token as a whole: the object in Harness, and its value in Secrets Manager. */
export class StoredToken {
  readonly tokens: Tokens;
  private readonly harness: Harness;
  private readonly session: Session;

  constructor(
    key: ApiKey,
    readonly secretArn: string,
    private readonly lifetimeDays: number,
  ) {
    this.tokens = new Tokens(key);
    this.harness = key.harness;
    this.session = key.harness.session;
  }

  /** The tokens that a version may hold: normally one, but any if someone stored a value by hand. */
  async heldBy(version: string | undefined): Promise<Token[]> {
    const all = await this.tokens.list();
    const named = all.filter((token) => isForVersion(token, version));
    return named.length > 0 ? named : all;
  }

  /** Extends the tokens of a version that have fewer than `belowDays` left; by default, a third of their life. */
  async renew(version: string | undefined, belowDays = this.lifetimeDays / 3): Promise<void> {
    for (const token of await this.heldBy(version)) {
      if (daysLeft(token) < belowDays) await this.tokens.extend(token, this.lifetimeDays);
    }
  }

  /** Tries the value that a version holds. `forbidden` means that Harness knows it, but its role is too narrow. */
  async check(version: string | undefined): Promise<'works' | 'forbidden' | 'refused' | 'empty'> {
    const value = version && (await readSecret(this.session, this.secretArn, version));
    if (!value) return 'empty';
    if (keysIn(value)[0] !== value) return 'refused';
    return this.tryOut(value, RETRY_BUDGET_MS.none);
  }

  /**
   * Creates a token, tests it and stores it as `version`. Gives its identifier, or `undefined` if another run of
   * the same event stored its own first. A token that is not stored is deleted: nobody could learn its value again.
   */
  async issue(version: string, stage: Stage): Promise<string | undefined> {
    const { id, value } = await this.session.deadline.retry(
      () => this.mint(version),
      (error) => (error instanceof HarnessError && error.isUnsettled ? RETRY_BUDGET_MS.outage : RETRY_BUDGET_MS.none),
    );
    try {
      await this.prove(value);
      await writeSecret(this.session, this.secretArn, version, stage, value);
      return id;
    } catch (error) {
      // If this read fails too, the write may have landed, so the token stays until a later prune.
      const stored = await readSecret(this.session, this.secretArn, version).catch(() => Promise.reject(error));
      if (stored === value) return id;
      await this.tokens.eraseWhere((token) => token.identifier === id);
      if (stored === undefined) throw error;
      return undefined;
    }
  }

  /** Deletes our tokens that no staged version holds, and other attempts at the version that `issuedId` won. */
  async prune(issuedId?: string): Promise<void> {
    const attemptAt = issuedId?.replace(/[0-9a-f]+$/, '');
    const { AWSCURRENT, AWSPREVIOUS, AWSPENDING } = await this.versions();
    await this.tokens.eraseWhere((token, all) => {
      if (attemptAt && token.identifier.startsWith(attemptAt)) return token.identifier !== issuedId;
      const current = all.find((one) => isForVersion(one, AWSCURRENT));
      const isStaged = isForVersion(token, AWSCURRENT) || isForVersion(token, AWSPENDING);
      if (!current || isStaged || !isIssuedByUs(token)) return false;
      if (daysLeft(token) <= 0) return true;
      if (all.some((one) => isForVersion(one, AWSPREVIOUS))) return !isForVersion(token, AWSPREVIOUS);
      // The previous value was written by hand, so the cluster may hold any token from before the current one.
      return AWSPREVIOUS === undefined || (token.createdAt ?? 0) > (current.createdAt ?? 0);
    });
  }

  async versions(): Promise<SecretState['versions']> {
    return (await describeSecret(this.session, this.secretArn))?.versions ?? {};
  }

  private async mint(version: string): Promise<{ id: string; value: string }> {
    const id = newTokenId(version);
    try {
      return { id, value: await this.tokens.create(id, this.lifetimeDays) };
    } catch (error) {
      if (failedWith(error, 'unavailable')) await this.tokens.eraseWhere((token) => token.identifier === id);
      throw error;
    }
  }

  private async prove(value: string): Promise<void> {
    const verdict = await this.tryOut(value, RETRY_BUDGET_MS.newPermission);
    if (verdict === 'refused')
      throw new UserError(
        'Harness refused the token that it had just issued. Check for an IP allowlist, then try again.',
      );
    // Which permissions the controller needs is not published, so a narrow role is not an error.
    if (verdict === 'forbidden')
      this.session.log.warn('The token is valid but is not allowed to list orchestrators. Check harness_role.');
  }

  private async tryOut(value: string, patienceWithRole: number): Promise<'works' | 'forbidden' | 'refused'> {
    try {
      await this.session.deadline.retry(
        () => listOrchestrators(this.harness.withKey(value)),
        (error) => (failedWith(error, 'forbidden') ? patienceWithRole : RETRY_BUDGET_MS.none),
      );
      return 'works';
    } catch (error) {
      if (!failedWith(error, 'forbidden', 'unauthorized')) throw error;
      return error.failure === 'forbidden' ? 'forbidden' : 'refused';
    }
  }
}
