import type { Reply, Request } from '../server';
import { KINDS, type Plural, pathOf, pluralOf } from './kinds';
import { ApiError } from './status';

/** An administrator's client for the Kubernetes HTTP API. It works the same on the stand-in and on a real server. */
export class Client {
  /** How many writes this client has made. */
  writes = 0;

  constructor(private readonly send: (request: Request) => Promise<Reply>) {}

  /** Returns the object, or undefined if it does not exist. */
  get(plural: Plural, name: string, namespace?: string) {
    return this.request('GET', pathOf(plural, name, namespace)).catch(ifMissing(undefined));
  }

  /** Lists one namespace or all of them. A kind whose CRD is missing has no objects. */
  async list(plural: Plural, namespace?: string, labelSelector = ''): Promise<any[]> {
    const path = `${pathOf(plural, undefined, namespace)}?${new URLSearchParams({ labelSelector })}`;
    const { items } = await this.request('GET', path).catch(ifMissing({ items: [] }));
    return items.map((item) => ({ ...item, apiVersion: KINDS[plural].apiVersion, kind: KINDS[plural].kind }));
  }

  /** Creates or updates an object by server-side apply, and takes over any field that another manager set. */
  apply(object, manager = 'kubectl') {
    const path = `${pathOfObject(object)}?fieldManager=${manager}&force=true`;
    return this.request('PATCH', path, object, 'application/apply-patch+yaml');
  }

  /** Applies a JSON merge patch to an object, or to its status. An object that is gone is left so. */
  patch(object, patch, subresource = '') {
    const path = pathOfObject(object) + (subresource && `/${subresource}`);
    return this.request('PATCH', path, patch, 'application/merge-patch+json').catch(ifMissing(undefined));
  }

  delete(object) {
    return this.request('DELETE', pathOfObject(object)).catch(ifMissing(undefined));
  }

  /** Returns the body of a successful reply, and throws an ApiError for any other. */
  async request(method: string, path: string, body?: object, type = 'application/json') {
    if (method !== 'GET') this.writes++;
    const text = body ? JSON.stringify(body) : '';
    const url = new URL(path, 'https://127.0.0.1');
    const reply: any = await this.send({ method, url, headers: { 'content-type': type }, body: text });
    if (!(reply.status < 300)) throw new ApiError(reply.status, `${method} ${path}: ${reply.body ?? reply}`);
    return JSON.parse(reply.body);
  }
}

const pathOfObject = (object) => pathOf(pluralOf(object), object.metadata.name, object.metadata.namespace);
const ifMissing = (fallback) => (error) => (error.code === 404 ? fallback : Promise.reject(error));

/** Returns an object of this kind, with the given metadata and other top-level fields. */
export function objectOf(plural: Plural, metadata, fields = {}): any {
  return { apiVersion: KINDS[plural].apiVersion, kind: KINDS[plural].kind, metadata, ...fields };
}

/** Returns a Deployment, a DaemonSet or a StatefulSet with one container. */
export function workloadOf(plural: Plural, metadata, container, { replicas = 1 as unknown, pod = {} } = {}) {
  const labels = { app: metadata.name };
  const template = { metadata: { labels }, spec: { ...pod, containers: [{ name: 'main', ...container }] } };
  const spec = { ...(plural !== 'daemonsets' && { replicas }), selector: { matchLabels: labels }, template };
  return objectOf(plural, metadata, { spec });
}
