import { digest } from './digest';

/** What tells one deployment from every other. */
export interface Deployment {
  readonly clusterName: string;
  readonly stackId: string;
  readonly tokenSecretArn: string;
}

/** A stack can hold several deployments and a cluster can have one after another, so neither name is enough. */
export function ownerId({ stackId, tokenSecretArn }: Deployment): string {
  return digest(16, stackId, tokenSecretArn);
}
