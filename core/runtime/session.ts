import { once } from 'es-toolkit';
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
  /** Empty in the function, where the SDK reads both from the environment. */
  readonly aws: { readonly region?: string; readonly profile?: string };
  /** True in the function, which waits out an outage or a new role's delay. The command line reports them at once. */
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
  // Built on first use, so that a bad proxy URL fails inside the handler and CloudFormation gets a response.
  const proxyRoute = once(() => routeThrough(proxy ?? '', splitList(environment.PROXY_BYPASS ?? '')));
  const route: Route | undefined = proxy ? (host) => proxyRoute()(host) : undefined;
  return {
    deadline: new Deadline(allowedMs),
    log,
    route,
    aws: {},
    isUnattended: true,
    ...harnessSettings(environment),
  };
}
