/** The result of one check of a deployment. */
export interface Finding {
  readonly check: string;
  readonly state: 'ok' | 'drifted' | 'unchecked';
  readonly detail: string;
  readonly fix?: string;
}

export interface Verdict extends Omit<Finding, 'check'> {
  /** Figures that the check measured, by metric name. The daily run publishes them. */
  readonly metrics?: Record<string, number>;
}

/** Checks by name. One that throws is reported as unchecked, and does not stop the others. */
export type Checks = Record<string, () => Promise<Verdict>>;

export const REPAIR = 'Change the option "repair" to any new value, and deploy.';
export const REPAIR_AND_HELM = `${REPAIR} Then run Helm again.`;

export const ok = (detail: string): Verdict => ({ state: 'ok', detail });
export const drifted = (detail: string, fix = REPAIR): Verdict => ({ state: 'drifted', detail, fix });
