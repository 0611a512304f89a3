import type { Call, Reply } from '../stand-ins/server';
import type { World } from '../stand-ins/world';

export const page = (status, text = 'Access denied'): Reply => ({
  status,
  headers: { 'content-type': 'text/html' },
  body: `<html><body>${text}</body></html>`,
});

/** Returns an error page that repeats the request's URL and API key, as some gateways do. */
const echo = ({ request }: Call) => page(502, `${request.url} ${request.headers['x-api-key']}`);

export interface Fault {
  reply(call: Call, world: World): Reply | Promise<Reply>;
  /** If true, the fault also hits every later call of the same name, until the function gives up on the event. */
  lasts?: boolean;
}

export const FAULTS: Record<string, Fault> = {
  500: { reply: (call) => call.refuse(500) },
  429: { reply: (call) => call.refuse(429) },
  403: { reply: (call) => call.refuse(403) },
  'a reset connection': { reply: () => 'reset' },
  'no reply': { reply: () => 'hang' },
  'a lost reply': { reply: (call) => call.apply().then(() => 'reset') },
  'an HTML body': { reply: echo },
  'a 200 that is a denial': { reply: (call) => (call.to === 'harness' ? call.refuse(200) : page(200)) },
  'the function killed': {
    async reply(call, world) {
      await call.apply();
      world.lambda.host.killAll!();
      return 'reset';
    },
  },
  // The function recovers from most single faults by retrying, so these two are needed to make it fail.
  'lasting HTML bodies': { reply: echo, lasts: true },
  'lasting lost replies': { reply: (call) => call.apply().then(() => 'reset'), lasts: true },
};

/** The `nth` call named `name` during the event at index `event`. */
export type Site = { event: number; name: string; nth: number };

/** Injects a fault into one call. Returns a function that tells whether that call was reached. */
export function inject(world: World, { event, name, nth }: Site, fault: Fault) {
  let seen = 0;
  world.intercept = (call) => {
    if (call.name !== name || world.lambda.events.length !== event + 1) return undefined;
    return ++seen === nth || (fault.lasts && seen > nth) ? fault.reply(call, world) : undefined;
  };
  return () => seen >= nth;
}
