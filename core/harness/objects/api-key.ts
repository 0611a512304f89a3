import * as z from 'zod/mini';
import type { Harness } from '../api/client';
import type { HarnessObject } from './converge';

const PATH = '/ng/api/apikey';
export const MANAGE_KEYS = 'core_serviceaccount_manageapikey';

const State = z.object({ identifier: z.string() });
type State = z.output<typeof State>;

/** The key has no secret of its own; it only groups the tokens. */
export class ApiKey implements HarnessObject<State> {
  readonly id: string;
  readonly parent: { apiKeyType: string; parentIdentifier: string };

  constructor(
    readonly harness: Harness,
    serviceAccountId: string,
  ) {
    this.id = serviceAccountId;
    this.parent = { apiKeyType: 'SERVICE_ACCOUNT', parentIdentifier: serviceAccountId };
  }

  async observe(): Promise<State | undefined> {
    const keys = await this.harness.call('GET', PATH, {
      query: this.parent,
      reply: z.array(State),
      needs: MANAGE_KEYS,
    });
    return keys.find((key) => key.identifier === this.id);
  }

  create(): Promise<State> {
    const body = { identifier: this.id, name: this.id, ...this.parent, accountIdentifier: this.harness.accountId };
    return this.harness.call('POST', PATH, { body, reply: State, needs: MANAGE_KEYS });
  }

  /** Its tokens go with it. */
  async delete(): Promise<void> {
    await this.harness.call('DELETE', `${PATH}/${this.id}`, {
      query: this.parent,
      reply: z.literal(true),
      needs: MANAGE_KEYS,
    });
  }
}
