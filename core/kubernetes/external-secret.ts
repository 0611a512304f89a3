const CHART_SECRET = 'harness-api-key';
export const STORE_KINDS = ['SecretStore', 'ClusterSecretStore'] as const;

export interface ExternalSecretWiring {
  readonly namespace: string;
  readonly tokenSecretArn: string;
  readonly secretKey: string;
  readonly storeName: string;
  readonly storeKind: (typeof STORE_KINDS)[number];
}

/** Harness does not publish the key in the chart's Secret, and the store is the user's, so each has a flag. */
export const EXTERNAL_SECRET_DEFAULTS = {
  secretKey: 'token',
  storeName: 'aws-secrets-manager',
  storeKind: 'ClusterSecretStore',
} as const satisfies Partial<ExternalSecretWiring>;

/** Keeps the token in the chart's Secret in step with Secrets Manager. */
export function externalSecretManifest(wiring: ExternalSecretWiring): Record<string, unknown> {
  return {
    apiVersion: 'external-secrets.io/v1',
    kind: 'ExternalSecret',
    metadata: { name: CHART_SECRET, namespace: wiring.namespace },
    spec: {
      refreshInterval: '1h',
      secretStoreRef: { name: wiring.storeName, kind: wiring.storeKind },
      // Helm owns the Secret, so Merge writes the one key and neither creates nor deletes it.
      target: { name: CHART_SECRET, creationPolicy: 'Merge', deletionPolicy: 'Retain' },
      // The secret's value is the bare token, so there is no property to select.
      data: [{ secretKey: wiring.secretKey, remoteRef: { key: wiring.tokenSecretArn } }],
    },
  };
}
