# From a bare cluster to a running orchestrator, in one deploy.
cluster_name: dev
harness_api_key_secret: harness/api-key
tag_cluster_network: true
ami_type: AL2023_x86_64_STANDARD
install_chart: true
create_connectors: true
prepare_cluster: true
