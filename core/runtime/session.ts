import { splitList } from '../contract/record';
import type { Environment } from '../contract/resources';
import { DEFAULT_HARNESS_ENDPOINT } from '../schema/options';
import { Deadline } from './deadline';
import type { Log } from './log';
import { type Route, routeThrough } from './proxy';

/** What one run needs to reach the outside world. The function and the command line each make their own. */
export interface Session {
  readonly deadline: Deadline;
  readonly log: Log;
  /** Absent when there is no proxy. */
  readonly route?: Route;
  readonly keySecret: string;
  readonly harnessEndpoint: string;
  /** The function leaves these to its environment. */
  readonly aws: { readonly region?: string; readonly profile?: string };
  /** The function waits out an outage, or a denial while its role is new. A person would rather hear at once. */
  readonly isUnattended: boolean;
  /** Awaited before each Harness call, to stay within the rate limit when checking many clusters. */
  readonly pace?: () => Promise<void>;
}

export function harnessSettings(environment: Partial<Environment>): Pick<Session, 'keySecret' | 'harnessEndpoint'> {
  return {
    keySecret: environment.HARNESS_API_KEY_SECRET?.trim() ?? '',
    harnessEndpoint: (environment.HARNESS_ENDPOINT?.trim() || DEFAULT_HARNESS_ENDPOINT).replace(/\/+$/, ''),
  };
}

export function functionSession(environment: Partial<Environment>, log: Log, allowedMs: number): Session {
  const proxy = environment.PROXY_URL?.trim();
  // Built on first use: a bad proxy URL must become a failure that CloudFormation hears of.
  const route: Route | undefined = proxy
    ? (host) => routeThrough(proxy, splitList(environment.PROXY_BYPASS ?? ''))(host)
    : undefined;
  return {
    deadline: new Deadline(allowedMs),
    log,
    route,
    aws: {},
    isUnattended: true,
    ...harnessSettings(environment),
  };
}
