# Publishes the stand-alone template as a Service Catalog product. Commit the product-snapshots folder that a
# synth writes beside this file: every version in it stays launchable.
service_catalog:
  owner: Platform team
  principal_arns: [arn:aws:iam::123456789012:role/ClusterAdmin]
  # Each of these deploys this file too, with "launch_role_only: true".
  share_with_accounts: ['111111111111']
  # Raise this whenever a fixed value changes.
  revision: r1
  # The product installs only into EKS clusters that have this tag.
  cluster_tag: harness-orchestrator=install
  fixed:
    # This also fixes the endpoint and the proxy, so that no launch can send the key elsewhere.
    harness_api_key_secret: harness/api-key
    harness_role: _account_admin
    harness_resource_group: _all_account_level_resources
    tag_cluster_network: true
    ami_type: AL2023_x86_64_STANDARD
    install_chart: true
    create_connectors: true
    prepare_cluster: true
    node_role_policies: [arn:aws:iam::aws:policy/CloudWatchAgentServerPolicy]
