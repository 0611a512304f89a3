import * as z from 'zod/mini';
import type { Harness } from './client';
import { HarnessError, failedWith } from './errors';
import { listAll } from './paging';
import { retryWithReobserve } from './retry';

const PATH = '/ng/api/token';
export const MANAGE_KEYS = 'core_serviceaccount_manageapikey';
const DAY_MS = 86_400_000;

const Token = z.looseObject({ identifier: z.string(), validTo: z.number() });
export type Token = z.output<typeof Token> & { readonly createdAt?: number };

export const daysLeft = (token: Token): number => (token.validTo - Date.now()) / DAY_MS;

/** The fields that name a service account in a call about its API keys or tokens. */
export function keyScope(serviceAccountId: string): Record<string, string> {
  return { apiKeyType: 'SERVICE_ACCOUNT', parentIdentifier: serviceAccountId };
}

/** The tokens under one API key. */
export class Tokens {
  private readonly query: Record<string, string>;

  constructor(
    private readonly harness: Harness,
    serviceAccountId: string,
  ) {
    this.query = { ...keyScope(serviceAccountId), apiKeyIdentifier: serviceAccountId };
  }

  async list(): Promise<Token[]> {
    const call = {
      query: this.query,
      reply: z.object({ token: Token, createdAt: z.optional(z.number()) }),
      needs: MANAGE_KEYS,
    };
    return (await listAll(this.harness, 'GET', `${PATH}/aggregate`, call)).map(({ token, createdAt }) => ({
      ...token,
      createdAt,
    }));
  }

  /** Returns the token's value, which Harness shows only this once. */
  async create(identifier: string, lifetimeDays: number): Promise<string> {
    const { harness } = this;
    const body = {
      identifier,
      name: identifier,
      ...this.query,
      accountIdentifier: harness.accountId,
      validTo: expiry(lifetimeDays),
    };
    const value = await harness
      .call('POST', PATH, { body, reply: z.string().check(z.minLength(1)), needs: MANAGE_KEYS })
      .catch(explainLifetimeCap);
    harness.session.log.conceal(value);
    return value;
  }

  /** Moves the expiry. The token's value stays the same. */
  extend(token: Token, lifetimeDays: number): Promise<Token> {
    const body = { ...token, createdAt: undefined, validTo: expiry(lifetimeDays) };
    return this.harness
      .call('PUT', `${PATH}/${encodeURIComponent(token.identifier)}`, { body, reply: Token, needs: MANAGE_KEYS })
      .catch(explainLifetimeCap);
  }

  /** Deletes every token for which `isUnwanted` holds. */
  deleteWhere(isUnwanted: (token: Token, all: Token[]) => boolean): Promise<void> {
    return retryWithReobserve(this.harness, async () => {
      const all = await this.list();
      for (const { identifier } of all.filter((token) => isUnwanted(token, all))) {
        const call = { query: this.query, reply: z.literal(true), needs: MANAGE_KEYS };
        await this.harness.call('DELETE', `${PATH}/${identifier}`, call);
      }
    });
  }
}

function expiry(lifetimeDays: number): number {
  return Date.now() + lifetimeDays * DAY_MS;
}

function explainLifetimeCap(error: unknown): never {
  if (!failedWith(error, 'governed')) throw error;
  throw new HarnessError(`${error.message} If it caps a token's life, lower token_lifetime_days.`, error.failure);
}
