const CHART_SECRET = 'harness-api-key';
export const STORE_KINDS = ['SecretStore', 'ClusterSecretStore'] as const;

export interface ExternalSecretInputs {
  readonly namespace: string;
  readonly tokenSecretArn: string;
  readonly secretKey: string;
  readonly storeName: string;
  readonly storeKind: (typeof STORE_KINDS)[number];
}

/**
 * Defaults that the `manifests` command has flags to override. Harness does not document which key of the chart's
 * Secret holds the token, and the secret store is set up by the user.
 */
export const EXTERNAL_SECRET_DEFAULTS = {
  secretKey: 'token',
  storeName: 'aws-secrets-manager',
  storeKind: 'ClusterSecretStore',
} as const satisfies Partial<ExternalSecretInputs>;

/** An ExternalSecret that copies the token from Secrets Manager into the chart's Kubernetes Secret. */
export function externalSecretManifest(inputs: ExternalSecretInputs): Record<string, unknown> {
  return {
    apiVersion: 'external-secrets.io/v1',
    kind: 'ExternalSecret',
    metadata: { name: CHART_SECRET, namespace: inputs.namespace },
    spec: {
      refreshInterval: '1h',
      secretStoreRef: { name: inputs.storeName, kind: inputs.storeKind },
      // Helm owns the Secret, so Merge writes the one key and neither creates nor deletes it.
      target: { name: CHART_SECRET, creationPolicy: 'Merge', deletionPolicy: 'Retain' },
      // The secret's value is the bare token, so there is no property to select.
      data: [{ secretKey: inputs.secretKey, remoteRef: { key: inputs.tokenSecretArn } }],
    },
  };
}
