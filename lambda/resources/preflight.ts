import { mapValues } from 'es-toolkit';
import { preflight } from '../../core/checks/preflight/preflight';
import { allInputs } from '../../core/contract/input-digests';
import { METRICS, orchestratorName } from '../../core/contract/names';
import { type PreflightState, decodePreflightState, encodePreflightState } from '../../core/contract/preflight-state';
import { publishMetrics } from '../../core/runtime/metrics';
import { DERIVED } from '../../core/schema/derived';
import { type Options, readOptions } from '../../core/schema/options';
import { prefixed, refuseProblems } from '../../core/schema/problems';
import { readSavings } from '../../core/schema/savings';
import type { Resource, Result } from '../cloudformation/resource';

/** The preflight, and what it discovers. It changes nothing, so a delete has nothing to do. */
export const resource: Resource<'preflight'> = {
  async put(session, { physicalId, stackId, properties, oldProperties }) {
    const { values: options, problems } = readOptions(properties.Options);
    const savings = readSavings(properties.Savings);
    const inputs = allInputs(options, savings.values, properties.Format ?? '1');
    const settled = decodePreflightState(physicalId);
    // These very properties were accepted before, so this is the rollback of a refused update. It must not fail.
    if (settled?.allInputs === inputs && problems.length + savings.problems.length === 0)
      return resultOf(settled, options);

    refuseProblems([...problems, ...prefixed(['savings'], savings.problems)]);
    const old = oldProperties && readOptions(oldProperties.Options).values;
    const deployment = { clusterName: options.cluster_name, stackId, tokenSecretArn: properties.TokenSecretArn };
    const found = await preflight(session, { deployment, options, old, settled });
    // Without a first heartbeat, the alarm on a missing one would fire before the first daily run.
    // It is dated an hour back, as an alarm that spans days sees only whole hours.
    if (options.monitoring && !old?.monitoring)
      publishMetrics(session.log, options.cluster_name, { [METRICS.heartbeat]: 1 }, Date.now() - 3_600_000);
    return resultOf({ ...found, allInputs: inputs }, options);
  },
};

function resultOf(settled: PreflightState, options: Options): Result<'preflight'> {
  const { ami = '', version = '' } = settled.pins[0] ?? {};
  return {
    physicalId: encodePreflightState(settled),
    data: {
      HarnessAccountId: settled.accountId,
      ConnectorId: settled.connectorId,
      OrchestratorName: orchestratorName(options),
      ClusterEndpoint: settled.endpoint,
      OidcProviderArn: settled.oidcArn,
      OidcIssuer: settled.oidcArn.split(':oidc-provider/')[1] ?? '',
      PinnedAmi: ami,
      PinnedAmiVersion: version,
      ...mapValues(DERIVED, ({ compute }) => compute(options)),
    },
  };
}
