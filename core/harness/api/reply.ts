import { parseJsonMap } from '../../runtime/http';
import { isMap } from '../../schema/read-fields';
import type { Failure } from './errors';

export type Outcome = { payload: unknown } | { failure: Failure; detail: string };

/** Each of Harness's services puts its result under a key of its own. */
const PAYLOAD_KEYS = ['response', 'resource', 'data'];
const ORCHESTRATOR_GONE = /invalid cluster id|could not find cluster orchestrator/i;
const CONNECTOR_GONE = /^(RESOURCE_NOT_FOUND_EXCEPTION|ENTITY_NOT_FOUND)$/;

/** Reads any of Harness's reply formats. The status is not enough: a missing object can be a 500, and a denial a 200. */
export function outcomeOf(status: number, body: string): Outcome {
  const isOk = status >= 200 && status < 300;
  if (isOk && body.trim() === '') return { payload: undefined };
  const envelope = parseJsonMap(body);
  if (!envelope) return { failure: isOk ? 'unavailable' : failureOf(status), detail: body };

  const governance = isMap(envelope.data) ? envelope.data.governanceMetadata : undefined;
  if (isOk && isMap(governance) && governance.deny === true) {
    return { failure: 'governed', detail: String(governance.message ?? 'denied by a governance policy') };
  }
  if (isOk && envelope.success !== false && envelope.status !== 'ERROR' && envelope.status !== 'FAILURE') {
    return { payload: envelope[PAYLOAD_KEYS.find((key) => key in envelope) ?? 'data'] };
  }
  const errors = [envelope.errors ?? []]
    .flat()
    .map((error) => (isMap(error) ? `${error.fieldId} ${error.error}` : error));
  const detail = [envelope.code, envelope.message, ...errors].filter(Boolean).join(': ') || body;
  const failure = failureOf(status);
  const saysGone = ORCHESTRATOR_GONE.test(detail) || CONNECTOR_GONE.test(String(envelope.code)) || status === 404;
  return { failure: saysGone && (failure === 'rejected' || failure === 'unavailable') ? 'missing' : failure, detail };
}

function failureOf(status: number): Failure {
  if (status === 401) return 'unauthorized';
  if (status === 403) return 'forbidden';
  if (status === 429) return 'limited';
  if (status >= 300 && status < 400) return 'redirected';
  return status >= 500 || status === 408 ? 'unavailable' : 'rejected';
}
