import { RETRY_BUDGET_MS } from '../../runtime/deadline';
import type { Harness } from '../api/client';
import { HarnessError, failedWith } from '../api/errors';

/** One object in Harness. Deploys, retries, duplicate events, rollbacks and `status` all go through this. */
export interface HarnessObject<State> {
  readonly harness: Harness;
  observe(): Promise<State | undefined>;
  create(): Promise<State>;
  /** Whether the object is as declared. Without it, to exist is enough. */
  matches?(state: State): boolean;
  update?(state: State): Promise<State>;
  delete(state: State): Promise<void>;
}

export interface Converged<State> {
  readonly state: State;
  /** This very call made it, so nothing can be inside it yet. */
  readonly isNew: boolean;
}

/** Makes the object exist and match. `isKnownAbsent` saves the first read under a parent that was just made. */
export function ensure<State>(object: HarnessObject<State>, isKnownAbsent = false): Promise<Converged<State>> {
  let skipsRead = isKnownAbsent;
  return lookThenAct(object.harness, async () => {
    const state = skipsRead ? undefined : await object.observe();
    skipsRead = false;
    if (state === undefined) return { state: await object.create(), isNew: true };
    return {
      state: object.update && object.matches?.(state) === false ? await object.update(state) : state,
      isNew: false,
    };
  });
}

/** Makes the object not exist. Already gone is success. */
export function erase<State>(object: Pick<HarnessObject<State>, 'harness' | 'observe' | 'delete'>): Promise<void> {
  return lookThenAct(object.harness, async () => {
    const state = await object.observe();
    if (state !== undefined) await object.delete(state);
  });
}

/** A write that was refused, or whose reply was lost, is never just repeated: a new look says what is left to do. */
function lookThenAct<T>(harness: Harness, step: () => Promise<T>): Promise<T> {
  let refusals = 0;
  return harness.session.deadline.retry(step, (error) => {
    if (failedWith(error, 'rejected', 'missing'))
      return ++refusals <= 2 ? RETRY_BUDGET_MS.rateLimit : RETRY_BUDGET_MS.none;
    return error instanceof HarnessError && error.isUnsettled ? RETRY_BUDGET_MS.outage : RETRY_BUDGET_MS.none;
  });
}
