import { RETRY_BUDGET_MS } from '../../runtime/deadline';
import type { Harness } from './client';
import { HarnessError, failedWith } from './errors';

const MAX_REJECTIONS = 2;

/**
 * Retries a step that reads and then writes. A write that was rejected, or whose reply was lost, must not simply be
 * repeated: it may have been applied, or another run may have made it, and only a new read can tell.
 */
export function retryWithReobserve<T>(harness: Harness, readThenWrite: () => Promise<T>): Promise<T> {
  let rejections = 0;
  return harness.session.deadline.retry(readThenWrite, (error) => {
    if (failedWith(error, 'rejected', 'missing'))
      return ++rejections <= MAX_REJECTIONS ? RETRY_BUDGET_MS.unlimited : RETRY_BUDGET_MS.none;
    return error instanceof HarnessError && error.mayHaveApplied ? RETRY_BUDGET_MS.outage : RETRY_BUDGET_MS.none;
  });
}
