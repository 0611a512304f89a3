import { HttpsProxyAgent } from 'https-proxy-agent';
import type { Agent } from 'node:http';

// This is a module of its own because a direct import() of a CommonJS library has no named exports in the command's bundle.
export function tunnelThrough(proxy: URL): Agent {
  return new HttpsProxyAgent(proxy);
}
