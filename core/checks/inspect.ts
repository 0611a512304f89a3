import type { DeploymentRecord } from '../contract/record';
import { connect } from '../harness/api/connect';
import { allSettledOrThrow } from '../runtime/deadline';
import type { Session } from '../runtime/session';
import { inspectAws } from './inspect-aws';
import { type HarnessInspection, inspectHarness } from './inspect-harness';

/** The read-only checks behind both `status` and the daily run. */
export async function inspect(session: Session, record: DeploymentRecord): Promise<HarnessInspection> {
  const [harness, aws] = await allSettledOrThrow([
    inspectHarness(connect(session, record.harnessAccountId), record),
    inspectAws(session, record),
  ]);
  return { ...harness, findings: [...harness.findings, ...aws] };
}
