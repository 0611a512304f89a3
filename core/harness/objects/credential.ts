import type { Deployment } from '../../contract/deployment';
import type { Harness } from '../api/client';
import { ApiKey } from './api-key';
import { RoleAssignments } from './role-assignment';
import { ServiceAccount } from './service-account';
import { StoredToken } from './stored-token';

/** The four objects behind the cluster's token. */
export interface Credential {
  readonly account: ServiceAccount;
  readonly roles: RoleAssignments;
  readonly key: ApiKey;
  readonly token: StoredToken;
}

export interface DeclaredCredential extends Deployment {
  readonly harnessRole: string;
  readonly harnessResourceGroup: string;
  readonly tokenLifetimeDays: number;
}

export function credentialOf(harness: Harness, declared: DeclaredCredential): Credential {
  const account = new ServiceAccount(harness, declared);
  const key = new ApiKey(harness, account.id);
  return {
    account,
    roles: new RoleAssignments(harness, account.id, {
      role: declared.harnessRole,
      resourceGroup: declared.harnessResourceGroup,
    }),
    key,
    token: new StoredToken(key, declared.tokenSecretArn, declared.tokenLifetimeDays),
  };
}
