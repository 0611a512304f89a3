import { createHash } from 'node:crypto';
import { json } from '../server';
import type { DelegateToken, Harness, Route } from './harness';
import { refusal } from './platform';

const ok = (resource) => json(200, { metaData: {}, resource, responseMessages: [] });

/** Returns the routes for delegate tokens. As in Harness, a revoked token keeps its name. */
export function delegateTokenRoutes(harness: Harness): Record<string, Route> {
  const find = (name) => harness.delegateTokens.find((token) => token.name === name);
  return {
    'GET /ng/api/delegate-token-ng': ({ query }) =>
      ok(
        harness.delegateTokens.filter(
          ({ name, status }) => name === (query.name ?? name) && status === (query.status ?? status),
        ),
      ),
    'GET /ng/api/delegate-token-ng/delegate-groups': async ({ query }) => {
      const token = find(query.delegateTokenName);
      const isConnected = token?.status === 'ACTIVE' && (await harness.isDelegateRunning(token.value));
      return ok({ delegateGroupDetails: isConnected ? [{ activelyConnected: true }] : [] });
    },
    'POST /ng/api/delegate-token-ng': ({ query: { tokenName: name } }) => {
      if (!name || find(name)) return refusal(400, 'INVALID_REQUEST', 'Token with given name already exists');
      const secret = createHash('sha256').update(`delegate${harness.delegateTokens.length}`).digest('hex').slice(0, 32);
      const token: DelegateToken = { name, status: 'ACTIVE', value: btoa(secret) };
      harness.delegateTokens.push(token);
      return ok(token);
    },
    'PUT /ng/api/delegate-token-ng': ({ query }) => {
      const token = find(query.tokenName);
      if (token?.status !== 'ACTIVE') return refusal(400, 'INVALID_REQUEST', 'The token is missing or already revoked');
      token.status = 'REVOKED';
      return ok({ name: token.name, status: token.status });
    },
  };
}
