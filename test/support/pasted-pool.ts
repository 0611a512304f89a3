/** Two whole manifests in the style of Karpenter's guides, with each of the usual clashes with what we write. */
export const PASTED_POOL = {
  raw_node_pool: {
    apiVersion: 'karpenter.sh/v1',
    kind: 'NodePool',
    metadata: { name: 'example' },
    spec: {
      template: {
        spec: {
          nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'example' },
          requirements: [{ key: 'karpenter.k8s.aws/instance-category', operator: 'In', values: ['c', 'm'] }],
        },
      },
      limits: { cpu: 64 },
      disruption: { budgets: [{ nodes: '20%' }] },
    },
  },
  raw_node_class: {
    apiVersion: 'karpenter.k8s.aws/v1',
    kind: 'EC2NodeClass',
    metadata: { name: 'example' },
    spec: { role: 'example-nodes', amiSelectorTerms: [{ alias: 'bottlerocket@latest' }] },
  },
};
