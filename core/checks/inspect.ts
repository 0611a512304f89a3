import { once } from 'es-toolkit';
import { AwsError } from '../aws/call';
import type { DeploymentRecord } from '../contract/record';
import { UserError } from '../errors';
import { type Finding, REPAIR, REPAIR_AND_HELM, type Verdict } from '../findings';
import { Harness } from '../harness/api/client';
import { connect } from '../harness/api/connect';
import { allObjects } from '../harness/objects';
import { observeWithParents } from '../harness/reconcile';
import { specsOf } from '../harness/specs';
import { allSettledOrThrow } from '../runtime/deadline';
import type { Session } from '../runtime/session';
import { awsChecks } from './inspect-aws';

export interface Inspection {
  readonly findings: Finding[];
  /** What the checks measured. A check that could not be made leaves its figure out. */
  readonly metrics: Record<string, number>;
}

/** Connects for checks, which share their reads. If that fails, each call fails instead, so AWS is still checked. */
export async function connectForChecks(session: Session, accountId: string): Promise<Harness> {
  const harness = await connect(session, accountId).catch((error: Error) => new Harness(session, accountId, error));
  return harness.withCachedReads();
}

/** The read-only checks behind both `status` and the daily run. */
export async function inspect(session: Session, record: DeploymentRecord, connected?: Harness): Promise<Inspection> {
  const harness = connected ?? (await connectForChecks(session, record.harnessAccountId));
  const inHarness = allObjects(harness, specsOf(record, session.createsConnectors)).map((object) =>
    object.checks(once(() => observeWithParents(object))),
  );
  const checks = [...inHarness, awsChecks(session, record)].flatMap((some) => Object.entries(some));
  const metrics: Record<string, number> = {};
  const findings = await allSettledOrThrow(
    checks.map(async ([check, judge]): Promise<Finding> => {
      const { metrics: measured, ...verdict } = await judge().catch(asUnchecked);
      Object.assign(metrics, measured);
      // A stack that installs the chart passes a new token or orchestrator on to it by itself.
      return { check, ...verdict, ...(session.chart && verdict.fix === REPAIR_AND_HELM && { fix: REPAIR }) };
    }),
  );
  return { findings, metrics };
}

/** A check that cannot be made is a finding too, unless the AWS credentials are bad and so no check can be made. */
function asUnchecked(error: unknown): Verdict {
  if (!(error instanceof UserError) || (error instanceof AwsError && error.kind === 'credentials')) throw error;
  return { state: 'unchecked', detail: error.message };
}
