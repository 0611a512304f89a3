import { AwsError } from '../../aws/call';
import { UserError } from '../../errors';
import { failedWith } from '../../harness/api/errors';
import type { Session } from '../../runtime/session';

/** Runs checks to the end, so that the user hears of every problem at once. */
export class Checklist {
  readonly problems: string[] = [];

  constructor(private readonly session: Session) {}

  /** For something that the deployment cannot do without. */
  async need<T>(check: () => Promise<T>): Promise<T | undefined> {
    try {
      return await check();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      this.problems.push(...error.problems);
      return undefined;
    }
  }

  /** For a check alone: not being allowed to make it is only a warning. */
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
