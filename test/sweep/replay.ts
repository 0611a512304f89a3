import { Lambda } from '../stand-ins/lambda';
import type { World } from '../stand-ins/world';

/**
 * Speeds up a sweep by caching the result of each event. Most runs send the same event into the same state as an
 * earlier run did, so they reuse its result. The event with the fault always runs.
 */
export function replayRepeats(world: World) {
  const { aws, harness, lambda, clock } = world;
  const recorded = new Map<
    string,
    { state: string; now: number; logs: string[]; responses: string[]; result: boolean }
  >();
  const state = () => JSON.stringify([aws.state, harness.state]);
  const control = { faultyEvent: -1, callsByEvent: [] as string[][] };

  lambda.deliver = async (functionArn, event, ...rest) => {
    const index = lambda.events.length;
    const key = index === control.faultyEvent ? undefined : JSON.stringify(event) + state();
    const earlier = key && recorded.get(key);
    if (earlier) {
      [aws.state, harness.state] = JSON.parse(earlier.state);
      clock.now = Math.max(clock.now, earlier.now);
      lambda.events.push(event);
      lambda.logs.push(...earlier.logs);
      for (const response of earlier.responses) lambda.accept(response);
      return earlier.result;
    }
    const [calls, logs, responses] = [world.calls.length, lambda.logs.length, lambda.answers.length];
    const result = await Lambda.prototype.deliver.call(lambda, functionArn, event, ...rest);
    control.callsByEvent[index] = world.calls.slice(calls).map(({ name }) => name);
    if (key)
      recorded.set(key, {
        state: state(),
        now: clock.now,
        logs: lambda.logs.slice(logs),
        responses: lambda.answers.slice(responses),
        result,
      });
    return result;
  };
  return control;
}
