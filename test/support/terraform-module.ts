import { IDS, type Scenario } from './scenario';

/**
 * Creates the Harness objects and discovery tags that the Terraform module creates for the cluster dev. `changes`
 * overrides fields of the orchestrator. Returns the orchestrator's ID and the value of the module's token.
 */
export async function seedTerraformModule({ world, aws, harness, cluster }: Scenario, changes = {}) {
  const { id } = harness.addOrchestrator({
    name: 'dev',
    k8s_connector_id: 'dev_ccm',
    user_config: { cluster_endpoint: cluster.endpoint },
    ...changes,
  });
  harness.add('serviceAccounts', { identifier: 'dev', name: 'dev' });
  harness.add('roleAssignments', {
    identifier: 'old',
    principal: { identifier: 'dev', type: 'SERVICE_ACCOUNT' },
    roleIdentifier: '_account_admin',
  });
  harness.add('apiKeys', { identifier: 'dev', parentIdentifier: 'dev' });
  const token = harness.addToken({
    identifier: 'token',
    apiKeyIdentifier: 'dev',
    parentIdentifier: 'dev',
    validTo: world.clock.now + 1e10,
  });
  for (const one of IDS) await aws.setTag(one, 'harness.io/dev', 'owned');
  return { id, token };
}
