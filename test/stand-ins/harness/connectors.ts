import type { Harness, Route } from './harness';
import { invalid, ok, page, refusal } from './platform';

/** Returns the routes for Kubernetes connectors and cost connectors. */
export function connectorRoutes(harness: Harness): Record<string, Route> {
  const find = (id) => harness.state.connectors.find(({ identifier }) => identifier === id);
  const missing = () => refusal(harness.behaviour.missingStatus, 'RESOURCE_NOT_FOUND_EXCEPTION', 'No such connector');
  const duplicate = (what) => refusal(harness.behaviour.duplicateStatus, 'DUPLICATE_FIELD', `The ${what} exists`);

  /** Returns the refusal of a connector that is incomplete, takes another's name, or refers to a missing one. */
  function problemWith(connector) {
    const { identifier, name, type, spec } = connector;
    const isComplete = {
      K8sCluster: () => spec.credential?.type === 'InheritFromDelegate' && spec.delegateSelectors?.length > 0,
      CEK8sCluster: () => find(spec.connectorRef)?.type === 'K8sCluster' && spec.featuresEnabled?.length > 0,
    };
    return (
      invalid(connector, ['name', 'type', 'spec']) ||
      (harness.state.connectors.some((one) => one.name === name && one.identifier !== identifier) &&
        duplicate('name')) ||
      (!isComplete[type]?.() && refusal(400, 'INVALID_REQUEST', `The spec of the ${type} connector is not valid`))
    );
  }

  return {
    // Like Harness's own search, this matches part of a name.
    'POST /ng/api/connectors/listV2': ({ body, query }) =>
      page(
        harness.state.connectors
          .filter((one) => one.name.includes(body.connectorNames?.[0] ?? '') && body.types.includes(one.type))
          .map((connector) => ({ connector })),
        query,
      ),
    'GET /ng/api/connectors/:id': ({ id }) => (find(id) ? ok({ connector: find(id) }) : missing()),
    'POST /ng/api/connectors': ({ body: { connector } }) =>
      (find(connector.identifier) && duplicate('connector')) ||
      problemWith(connector) ||
      ok({ connector: harness.add('connectors', connector) }),
    'PUT /ng/api/connectors': ({ body: { connector } }) => {
      const { connectors } = harness.state;
      const index = connectors.indexOf(find(connector.identifier));
      return index < 0 ? missing() : problemWith(connector) || ok({ connector: (connectors[index] = connector) });
    },
    'DELETE /ng/api/connectors/:id': ({ id }) => {
      const { connectors, orchestrators } = harness.state;
      if (!find(id)) return missing();
      if (
        connectors.some(({ spec }) => spec?.connectorRef === id) ||
        orchestrators.some((one) => one.k8s_connector_id === id)
      )
        return refusal(400, 'ENTITY_REFERENCE_EXCEPTION', 'The connector is referenced by other entities');
      harness.state.connectors = connectors.filter(({ identifier }) => identifier !== id);
      return ok(true);
    },
  };
}
