import { AwsError } from '../aws/call';
import { UserError } from '../errors';

export interface Finding {
  readonly check: string;
  readonly state: 'ok' | 'drifted' | 'unchecked';
  readonly detail: string;
  readonly fix?: string;
}

export type Verdict = Omit<Finding, 'check'>;

export const REPAIR = 'Change the option "repair" to any new value, and deploy.';

export const ok = (detail: string): Verdict => ({ state: 'ok', detail });
export const drifted = (detail: string, fix = REPAIR): Verdict => ({ state: 'drifted', detail, fix });

/** A check that cannot be made is a finding too, unless the credentials are bad and so no check can be. */
export async function finding(check: string, judge: () => Promise<Verdict>): Promise<Finding> {
  try {
    return { check, ...(await judge()) };
  } catch (error) {
    if (!(error instanceof UserError) || (error instanceof AwsError && error.kind === 'credentials')) throw error;
    return { check, state: 'unchecked', detail: error.message };
  }
}
