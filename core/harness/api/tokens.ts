import { randomBytes } from 'node:crypto';
import * as z from 'zod/mini';
import { digest } from '../../contract/digest';
import { type ApiKey, MANAGE_KEYS } from '../objects/api-key';
import { erase } from '../objects/converge';
import { HarnessError, failedWith } from './errors';
import { listAll } from './paging';

const PATH = '/ng/api/token';
export const DAY_MS = 86_400_000;

const Token = z.looseObject({ identifier: z.string(), validTo: z.number() });
export type Token = z.output<typeof Token> & { readonly createdAt?: number };

/** Harness cannot say which token a value belongs to, so each identifier names the secret's version that holds it. */
const prefixFor = (version: string): string => `t_${digest(12, version)}_`;

export const isForVersion = (token: Token, version: string | undefined): boolean =>
  version !== undefined && token.identifier.startsWith(prefixFor(version));

export const isIssuedByUs = (token: Token): boolean => /^t_[0-9a-f]{12}_[0-9a-f]{8}$/.test(token.identifier);

export const daysLeft = (token: Token): number => (token.validTo - Date.now()) / DAY_MS;

/** Unique to one attempt, so that two runs of the same event never touch each other's token. */
export const newTokenId = (version: string): string => prefixFor(version) + randomBytes(4).toString('hex');

/** The tokens under one API key. */
export class Tokens {
  private readonly query: Record<string, string>;

  constructor(readonly key: ApiKey) {
    this.query = { ...key.parent, apiKeyIdentifier: key.id };
  }

  async list(): Promise<Token[]> {
    const call = {
      query: this.query,
      reply: z.object({ token: Token, createdAt: z.optional(z.number()) }),
      needs: MANAGE_KEYS,
    };
    return (await listAll(this.key.harness, 'GET', `${PATH}/aggregate`, call)).map(({ token, createdAt }) => ({
      ...token,
      createdAt,
    }));
  }

  /** Gives the token's value, which Harness shows only this once. */
  async create(identifier: string, lifetimeDays: number): Promise<string> {
    const { harness } = this.key;
    const body = {
      identifier,
      name: identifier,
      ...this.query,
      accountIdentifier: harness.accountId,
      validTo: expiry(lifetimeDays),
    };
    const value = await harness
      .call('POST', PATH, { body, reply: z.string().check(z.minLength(1)), needs: MANAGE_KEYS })
      .catch(hintAtCap);
    harness.session.log.conceal(value);
    return value;
  }

  /** The value stays the same. */
  extend(token: Token, lifetimeDays: number): Promise<Token> {
    const body = { ...token, createdAt: undefined, validTo: expiry(lifetimeDays) };
    return this.key.harness
      .call('PUT', `${PATH}/${encodeURIComponent(token.identifier)}`, { body, reply: Token, needs: MANAGE_KEYS })
      .catch(hintAtCap);
  }

  /** Deletes every token for which `isUnwanted` holds. */
  eraseWhere(isUnwanted: (token: Token, all: Token[]) => boolean): Promise<void> {
    const { harness } = this.key;
    return erase({
      harness,
      observe: () => this.list(),
      delete: async (all) => {
        for (const { identifier } of all.filter((token) => isUnwanted(token, all))) {
          await harness.call('DELETE', `${PATH}/${identifier}`, {
            query: this.query,
            reply: z.literal(true),
            needs: MANAGE_KEYS,
          });
        }
      },
    });
  }
}

function expiry(lifetimeDays: number): number {
  return Date.now() + lifetimeDays * DAY_MS;
}

function hintAtCap(error: unknown): never {
  if (!failedWith(error, 'governed')) throw error;
  throw new HarnessError(`${error.message} If it caps a token's life, lower token_lifetime_days.`, error.failure);
}
