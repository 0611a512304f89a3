import { AwsError } from '../../aws/call';
import { UserError } from '../../errors';
import { failedWith } from '../../harness/api/errors';
import type { Session } from '../../runtime/session';

/** Runs checks to the end, so that the user hears of every problem at once. */
export class Checklist {
  readonly problems: string[] = [];

  constructor(private readonly session: Session) {}

  /** Runs a step whose result the deployment needs. Any failure is a problem. */
  async need<T>(check: () => Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.problems.push(...error.problems);
      return undefined;
    }
  }

  /** Runs a step that only checks. If IAM or Harness denies its call, that is a warning and not a problem. */
  verify<T>(what: string, check: () => Promise<T>): Promise<T | undefined> {
    return this.need(() =>
      check().catch((error: unknown) => {
        if (!failedWith(error, 'forbidden') && !(error instanceof AwsError && error.kind === 'denied')) throw error;
        this.session.log.warn(`Could not check ${what}: ${(error as Error).message}`);
        return undefined;
      }),
    );
  }
}
