import { describeSecret, restoreSecret } from '../../core/aws/secrets';
import { serviceAccountId } from '../../core/contract/names';
import { credentialPhysicalId } from '../../core/contract/physical-ids';
import { UserError } from '../../core/errors';
import { connect } from '../../core/harness/api/connect';
import { objectsOf } from '../../core/harness/objects';
import { deleteClaimed } from '../../core/harness/objects/orchestrator';
import { ServiceAccount } from '../../core/harness/objects/service-account';
import { orchestratorTagKeys } from '../../core/harness/orchestrator-plan';
import { deleteAll, reconcileAll } from '../../core/harness/reconcile';
import type { CredentialSpec } from '../../core/harness/specs';
import { allSettledOrThrow } from '../../core/runtime/deadline';
import {
  type ResourceHandler,
  type ResourceRequest,
  type ResourceResult,
  changesOnly,
  deploymentOf,
  optionsOf,
} from '../cloudformation/resource';

function specOf(request: ResourceRequest<'credential'>, secretVersion?: string): Required<CredentialSpec> {
  const deployment = deploymentOf(request);
  const now = optionsOf('credential', request.properties);
  const old = optionsOf('credential', request.oldProperties ?? request.properties);
  return {
    ...deployment,
    harnessRole: now.harness_role,
    harnessResourceGroup: now.harness_resource_group,
    tokenLifetimeDays: now.token_lifetime_days,
    event: {
      requestId: request.requestId,
      isUpdate: request.oldProperties !== undefined,
      hasIssuedPhysicalId: request.physicalId === credentialPhysicalId(deployment),
      secretVersion,
      changesLifetime: now.token_lifetime_days !== old.token_lifetime_days,
      isRepair: now.repair !== old.repair,
    },
  };
}

/** The service account, its role assignment, its API key, and the token in the secret. */
export const handler: ResourceHandler<'credential'> = {
  async createOrUpdate(session, request) {
    const { TokenSecretArn: arn, HarnessAccountId } = request.properties;
    const physicalId = credentialPhysicalId(deploymentOf(request));
    const result = async (): Promise<ResourceResult<'credential'>> => {
      const version = request.properties.ForChart && (await describeSecret(session, arn))?.versions.AWSCURRENT;
      return {
        physicalId,
        data: { TokenSecretArn: arn, TokenVersion: request.properties.ForChart && (version ?? '') },
      };
    };
    if (changesOnly(request, 'ForChart')) return result();

    const [harness, secret] = await allSettledOrThrow([
      connect(session, HarnessAccountId),
      describeSecret(session, arn),
    ]);
    const spec = specOf(request, secret?.versions.AWSCURRENT);
    if (!secret && !spec.event.hasIssuedPhysicalId)
      throw new UserError(`The token's secret ${arn} is gone, so nothing was created. Deploy again.`);
    if (secret?.isScheduledForDeletion) await restoreSecret(session, arn);

    const steps = objectsOf('credential', harness, spec);
    await reconcileAll(steps).catch(async (error: unknown) => {
      // A delete that overtook this run has removed the service account, but not a role assignment made since.
      if (await new ServiceAccount(harness, spec).isGone()) await deleteAll(steps, true).catch(() => undefined);
      throw error;
    });
    return result();
  },

  async delete(session, request) {
    const spec = specOf(request);
    const harness = await connect(session, request.properties.HarnessAccountId);
    // If an update's cleanup failed to delete an orchestrator, only the tag on the service account still knows of it.
    const { owned, state } = await new ServiceAccount(harness, spec).observe();
    if (owned && state) for (const tagKey of orchestratorTagKeys(state)) await deleteClaimed(harness, state, tagKey);
    await deleteAll(objectsOf('credential', harness, spec), !spec.event.hasIssuedPhysicalId);
  },

  leftovers: (request) =>
    `the Harness service account ${serviceAccountId(deploymentOf(request))}, with its role binding, API key and token`,
};
