import { yamlText } from '../yaml-text';
import type { Migration } from './migrations';

/** A single-cluster config for one migration, a fleet for several. */
export function configText(migrations: readonly Migration[]): string {
  const entries = migrations.map(({ label, cluster, written }) => {
    const entry: Record<string, unknown> = { account: cluster.account, region: cluster.region, ...written };
    return [label, entry] as const;
  });
  const first = entries[0]?.[1] ?? {};
  if (entries.length === 1) return yamlText(first);

  // Only settings that a cluster added later would also use go under the defaults. IDs and the like stay with their
  // cluster.
  const shared = ['harness_api_key_secret', 'harness_account_id', 'harness_endpoint'].filter((key) =>
    entries.every(([, entry]) => entry[key] === first[key]),
  );
  const clusters = entries.map(([label, entry]) => {
    const own = Object.entries(entry).filter(
      ([key, value]) => !shared.includes(key) && !(key === 'cluster_name' && value === label),
    );
    return [label, Object.fromEntries(own)] as const;
  });
  return yamlText({
    defaults: Object.fromEntries(shared.map((key) => [key, first[key]])),
    clusters: new Map(clusters),
  });
}
