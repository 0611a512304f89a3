import { fstatSync } from 'node:fs';
import { stringify } from 'yaml';
import { readSecret } from '../core/aws/secrets';
import { UserError } from '../core/errors';
import { helmValues } from '../core/kubernetes/charts';
import { type AwsFlags, findDeployment } from './session';

/**
 * Written to the pipe on failure. Helm would accept empty input as "no values" and install the chart anyway. It refuses
 * this text, because it is not a YAML map.
 */
const FAILURE_TEXT = 'helm-values failed, so there are no values.\n';

export async function printHelmValues(flags: AwsFlags & { cluster: string; showToken?: boolean }): Promise<void> {
  if (process.stdout.isTTY && !flags.showToken) {
    throw new UserError(
      'The values hold the token, so they are not shown on a terminal. Pipe them into "helm ... -f -", or add --show-token.',
    );
  }
  try {
    process.stdout.write(await valuesOf(flags.cluster, flags));
  } catch (error) {
    if (fstatSync(process.stdout.fd).isFIFO()) process.stdout.write(FAILURE_TEXT);
    throw error;
  }
}

async function valuesOf(cluster: string, flags: AwsFlags): Promise<string> {
  const { session, record } = await findDeployment(cluster, flags);
  const token = await readSecret(session, record.tokenSecretArn);
  if (!token) throw new UserError(`The secret ${record.tokenSecretArn} holds no token. Run "status" to see why.`);
  // Helm reads YAML 1.1, in which strings such as "no" and "0123" must be quoted.
  return stringify(helmValues(record, token), { version: '1.1', lineWidth: 0 });
}
