import { decodeOrchestratorId, encodeOrchestratorId } from '../../core/contract/physical-ids';
import { connect } from '../../core/harness/api/connect';
import { objectsOf } from '../../core/harness/objects';
import { Orchestrator, deleteClaimed } from '../../core/harness/objects/orchestrator';
import { ServiceAccount } from '../../core/harness/objects/service-account';
import { tagKeyOf } from '../../core/harness/orchestrator-plan';
import { deleteAll, reconcileAll } from '../../core/harness/reconcile';
import type { OrchestratorSpec } from '../../core/harness/specs';
import { helmAdvice } from '../../core/runtime/session';
import { readSavings } from '../../core/schema/savings';
import {
  type ResourceHandler,
  type ResourceProperties,
  type ResourceRequest,
  deploymentOf,
  optionsOf,
  regionOf,
} from '../cloudformation/resource';

function declared(properties: ResourceProperties<'orchestrator'>): Pick<OrchestratorSpec, 'identity' | 'savings'> {
  const { Name: name, ConnectorId: connectorId, ClusterEndpoint: endpoint } = properties;
  return { identity: { name, connectorId, endpoint }, savings: readSavings(properties.Savings).values };
}

function specOf(request: ResourceRequest<'orchestrator'>): OrchestratorSpec {
  const options = optionsOf('orchestrator', request.properties);
  return {
    ...deploymentOf(request),
    ...declared(request.properties),
    region: regionOf(request),
    adoptId: options.adopt_orchestrator_id,
    ownsAdopted: options.own_adopted,
    deployed: decodeOrchestratorId(request.physicalId),
    previous: request.oldProperties && declared(request.oldProperties),
  };
}

/** Deletes what an ownership tag claims, and then the tag. With `deletedId`, a tag that names another id is left. */
async function removeClaim(account: ServiceAccount, tagKey: string, deletedId?: string): Promise<void> {
  const { state } = await account.observe();
  const value = state?.tags?.[tagKey];
  if (!state || !value || (deletedId !== undefined && value !== deletedId)) return;
  if (deletedId === undefined) await deleteClaimed(account.harness, state, tagKey);
  await account.setTag(state, tagKey, undefined);
}

/** The orchestrator and its savings settings. After a replacement, CloudFormation deletes the old one last. */
export const handler: ResourceHandler<'orchestrator'> = {
  async createOrUpdate(session, request) {
    const spec = specOf(request);
    const harness = await connect(session, request.properties.HarnessAccountId);
    const steps = objectsOf('orchestrator', harness, spec);
    const orchestrator = steps.flat().find((object) => object instanceof Orchestrator)!;
    const { abandonedTagKey } = orchestrator.plan;
    if (abandonedTagKey) await removeClaim(new ServiceAccount(harness, spec), abandonedTagKey);
    await reconcileAll(steps);

    const target = orchestrator.plan.target!;
    if (spec.deployed && spec.deployed.id !== target.id && target.origin === 'created')
      session.log.warn(`The orchestrator is now ${target.id}.${helmAdvice(session)}`);
    return {
      physicalId: encodeOrchestratorId(target),
      data: {
        OrchestratorId: target.id,
        DeclaredSavings: Buffer.from(JSON.stringify(spec.savings)).toString('base64'),
      },
    };
  },

  async delete(session, request) {
    const spec = specOf(request);
    const { deployed } = spec;
    // Decided before connecting, so that letting go of an adopted orchestrator needs no working key.
    if (deployed ? deployed.origin === 'adopted' && !spec.ownsAdopted : spec.adoptId) return;
    const harness = await connect(session, request.properties.HarnessAccountId);
    // The physical ID alone says what to delete, so the plan is pointed at it whatever the properties say.
    await deleteAll(objectsOf('orchestrator', harness, { ...spec, adoptId: deployed?.id }));
    await removeClaim(new ServiceAccount(harness, spec), deployed?.tagKey ?? tagKeyOf(spec.identity), deployed?.id);
  },

  leftovers: ({ properties, physicalId }) =>
    `the Harness orchestrator ${properties.Name} ${decodeOrchestratorId(physicalId)?.id ?? ''}`.trim(),
};
