import { METRIC_NAMESPACE } from '../contract/names';
import type { Log } from './log';

/** Publishes through CloudWatch's embedded metric format: a log line, so it needs no call and no permission. */
export function publishMetrics(log: Log, clusterName: string, values: Record<string, number>, at = Date.now()): void {
  const directive = {
    Namespace: METRIC_NAMESPACE,
    Dimensions: [['ClusterName']],
    Metrics: Object.keys(values).map((Name) => ({ Name })),
  };
  log.info('Metrics', {
    _aws: { Timestamp: at, CloudWatchMetrics: [directive] },
    ClusterName: clusterName,
    ...values,
  });
}
