import type { Check } from '../check';
import { ACTIVITY_CHECKS } from './activity';
import { IN_CLUSTER_CHECKS } from './in-cluster';
import { PORTABLE_CHECKS } from './portable';

/**
 * The one list of checks. A synth, the deploy, `preflight`, `status` and the daily run each run those whose needs they
 * can meet. For a deployment, each Harness object adds its own checks to these.
 */
export const CHECKS: readonly Check[] = [...PORTABLE_CHECKS, ...ACTIVITY_CHECKS, ...IN_CLUSTER_CHECKS];

export function checksThatNeed(...needs: Check['needs'][]): Check[] {
  return CHECKS.filter((check) => needs.includes(check.needs));
}
