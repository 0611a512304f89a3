import { type Client, objectOf } from './client';
import { KINDS, PLURALS, pathOf } from './kinds';

/**
 * Plays the namespace controllers for one step. Every namespace gets the ConfigMap that Kubernetes puts in it, and one
 * that is being deleted is emptied and released.
 */
export async function stepNamespaces(api: Client) {
  const published = (await api.list('configmaps')).filter(({ metadata }) => metadata.name === 'kube-root-ca.crt');
  for (const namespace of await api.list('namespaces')) {
    const { name, deletionTimestamp } = namespace.metadata;
    if (deletionTimestamp) {
      for (const plural of PLURALS.filter((one) => KINDS[one].isNamespaced))
        for (const object of await api.list(plural, name)) await api.delete(object);
      await api.request('PUT', `${pathOf('namespaces', name)}/finalize`, objectOf('namespaces', { name }));
    } else if (!published.some(({ metadata }) => metadata.namespace === name)) {
      await api.apply(objectOf('configmaps', { name: 'kube-root-ca.crt', namespace: name }));
    }
  }
}
