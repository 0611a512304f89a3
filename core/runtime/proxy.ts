import { HttpsProxyAgent } from 'https-proxy-agent';
import type { Agent } from 'node:http';

/** Picks the agent for a host: a tunnel through the proxy, or `undefined` to connect directly. */
export type Route = (host: string) => Agent | undefined;

export function routeThrough(proxyUrl: string, bypass: readonly string[]): Route {
  const tunnel = proxyUrl ? new HttpsProxyAgent(proxyUrl) : undefined;
  const domains = bypass.map((domain) => `.${domain.toLowerCase().replace(/^\./, '')}`);
  return (host) => (domains.some((domain) => `.${host.toLowerCase()}`.endsWith(domain)) ? undefined : tunnel);
}
