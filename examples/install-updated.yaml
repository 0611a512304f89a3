# install.yaml after a change: a second node pool, and savings settings.
cluster_name: dev
harness_api_key_secret: harness/api-key
tag_cluster_network: true
ami_type: AL2023_x86_64_STANDARD
install_chart: true
create_connectors: true
prepare_cluster: true
node_pools:
  default:
  batch:
    capacity_types: [spot]
    taints: ['batch=true:NoSchedule']
savings:
  spot_percent: 75
