import { messageOf } from '../../core/errors';
import { type Deadline, RETRY_BUDGET_MS } from '../../core/runtime/deadline';
import { exchange } from '../../core/runtime/http';
import type { Route } from '../../core/runtime/proxy';

const MAX_BYTES = 4096;
const CUT = ' [cut; the log has the rest]';

export interface Answer {
  readonly Status: 'SUCCESS' | 'FAILED';
  readonly PhysicalResourceId: string;
  readonly StackId: string;
  readonly RequestId: string;
  readonly LogicalResourceId: string;
  readonly Data?: object;
}

/** Serialises within CloudFormation's limit. Only `reason` gives way; `advice`, which says how to go on, follows it whole. */
export function serialise(answer: Answer, reason: string, advice = ''): string {
  const body = (text: string): string => JSON.stringify({ ...answer, Reason: `${text} ${advice}`.trim() || undefined });
  const fits = (text: string): boolean => Buffer.byteLength(body(text)) <= MAX_BYTES;
  if (fits(reason)) return body(reason);
  const characters = [...reason.slice(0, MAX_BYTES)];
  while (characters.length > 0 && !fits(characters.join('') + CUT)) characters.splice(-16);
  if (characters.length > 0) return body(characters.join('') + CUT);
  if (fits('')) return body('');
  return JSON.stringify({
    ...answer,
    Status: 'FAILED',
    Data: undefined,
    Reason: 'The attributes are past 4,096 bytes. Use shorter ARNs or fewer settings.',
  });
}

/** Tries until the time is up, by turns through the proxy and around it: a broken proxy must not hang the stack. */
export async function deliver(url: string, body: string, deadline: Deadline, route?: Route): Promise<void> {
  let attempts = 0;
  const attempt = async (): Promise<void> => {
    const way = attempts++ % 2 === 0 ? route : undefined;
    const request = { method: 'PUT', data: Buffer.from(body), headers: { 'content-type': '' } };
    const { status, data } = await deadline.call((signal) => exchange(url, way, { ...request, signal }));
    if (status >= 300) throw new Error(`HTTP ${status}`);
    if (/<html/i.test(data)) throw new Error('the reply was a web page, not from S3');
  };
  // A new error, because the client's own holds the URL and Lambda logs whatever is thrown.
  await deadline
    .retry(attempt, () => RETRY_BUDGET_MS.outage)
    .catch((error) => Promise.reject(new Error(`The answer did not reach CloudFormation: ${messageOf(error)}`)));
}
