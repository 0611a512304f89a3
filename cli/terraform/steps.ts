import * as run from './commands';
import type { Migration } from './migrations';
import { select, textOf } from './state';

/** The numbered steps, as lines. docs/terraform.md gives the reasons for their order. */
export function stepLines(migrations: readonly Migration[]): string[] {
  const isFleet = migrations.length > 1;
  const deploy = ({ label }: Migration): string => run.deploy(isFleet ? label : undefined);
  const each = (commands: (migration: Migration) => string[], some = migrations): string[] =>
    some.flatMap((migration) => {
      const lines = commands(migration);
      return indent(isFleet && lines.length > 0 ? [`# ${migration.label}`, ...lines] : lines);
    });
  const ownEntry = isFleet ? "that cluster's entry" : 'this file';
  const withPodIdentity = migrations.filter(({ usesPodIdentity }) => usesPodIdentity);
  const onePerEnvironment = [
    ...new Map(migrations.map((one) => [`${one.cluster.account} ${one.cluster.region}`, one])).values(),
  ];

  const prepare = [
    'Prepare. Run no "terraform apply" until the module is removed below: it would undo these steps.',
    'Check cluster_orchestrator_namespace (default kube-system) against "helm list --all-namespaces".',
    'Give the new node role, once it exists, whatever the old one is granted elsewhere, such as in key policies.',
    'Create the secret for the deploying Harness API key, once for each account and region, unless it exists.',
    'Put the key alone in api-key.txt, and delete that file afterwards.',
    ...each(run.createSecret, onePerEnvironment),
  ];
  const adopt = [
    'Deploy. The stack adopts the orchestrator and the tags, and makes new roles and a new token.',
    'The old ones keep working. If the deploy fails, nothing that was there is removed.',
    ...each((migration) => [deploy(migration), run.status(migration)]),
  ];
  const byHand = migrations.filter(({ isAdoptable }) => !isAdoptable);
  const handOver = [
    'Hand over the chart. First point every EC2NodeClass that names the old instance profile or node role at the new',
    'one: see the stack outputs EksClusterDefaultInstanceProfile and EksClusterNodeRoleArn (a class takes the name,',
    'not the ARN). If an edit is refused, copy the class under a new name and point its NodePools at the copy.',
    ...(byHand.length < migrations.length
      ? [
          `Then add "install_chart: true" to ${ownEntry}, and deploy. The stack takes over the release, and restarts its`,
          'pods with the new token and role. It first checks the node classes, and names any value to put in chart_values.',
        ]
      : []),
    ...(byHand.length > 0
      ? ['Where a Helm command follows, add --version with the installed version, and --reuse-values to keep your own.']
      : []),
    ...each((migration) => [
      run.selectCluster(migration),
      'kubectl edit ec2nodeclasses',
      ...(migration.isAdoptable ? [deploy(migration)] : [run.helmUpgrade(migration), run.restart(migration)]),
    ]),
  ];
  const swap = [
    'Swap the Pod Identity association, as a service account can have only one. First remove the line',
    `"create_pod_identity_associations: false" from ${ownEntry}. Before the deploy, also delete any association`,
    "that the list still shows for one of the chart's service accounts.",
    'This leaves a gap: from the delete until the new pods are ready, the controller gets no new AWS credentials. Expect',
    'no node to be launched or terminated, even for a Spot interruption. Running nodes and pods carry on.',
    ...each(
      (migration) => [
        ...run.deleteAssociation(migration),
        deploy(migration),
        ...(migration.isAdoptable ? [] : [run.selectCluster(migration), run.restart(migration)]),
      ],
      withPodIdentity,
    ),
  ];
  const replace = [
    'Replace every node that uses the old instance profile or node role. The next step lists them.',
    'Take one at a time, and wait for its pods to run again. A node group that uses the role needs a new group.',
    ...indent(['kubectl drain NODE --ignore-daemonsets --delete-emptydir-data && kubectl delete node NODE']),
  ];
  const check = [
    'Check that no such node is left. Go on only when this prints nothing, not even an error.',
    ...each((migration) => [...oldProfileNote(migration), ...run.listOldNodes(migration)]),
  ];
  const forget = [
    `Make Terraform forget what must stay${isFleet ? ', once every cluster has passed that check' : ''}.`,
    'A destroy would delete the orchestrator with its history, remove the tags, and uninstall the chart.',
    'Add any helm_release of the chart that is missing here. Either run:',
    ...each(run.stateRemovals),
    'or, with Terraform 1.7 or later, add these blocks to the root module:',
    ...indent(run.removedBlocks(migrations)),
  ];
  const destroy = [
    'Remove the old roles and token. Delete the module from the Terraform code, with the blocks of the resources',
    'above and whatever else refers to it. While it is declared, an apply creates the forgotten resources again.',
    "The plan must destroy only the module's IAM resources, access entry, and Harness service account, role",
    'assignment, API key and token: no orchestrator, tag or Helm release. Approve it only then.',
    ...indent(['terraform apply']),
  ];
  const own = [
    `Take ownership. Add "own_adopted: true" to ${isFleet ? 'the defaults above' : 'this file'}, and deploy.`,
    'From then on, destroying the stack also removes the orchestrator, the tags and an adopted release.',
    ...each((migration) => [deploy(migration), run.status(migration)]),
  ];

  const swaps = withPodIdentity.length > 0 ? [swap] : [];
  const steps = [prepare, adopt, handOver, ...swaps, replace, check, forget, destroy, own];
  return [
    `Steps. Save this file as ${run.CONFIG_FILE}, and use credentials for ${isFleet ? 'each' : 'the'} cluster's AWS account.`,
    ...steps.flatMap(([first, ...rest], index) => ['', `${index + 1}. ${first}`, ...indent(rest)]),
  ];
}

function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `   ${line}`);
}

function oldProfileNote({ resources }: Migration): string[] {
  const profile = textOf(select(resources, 'aws_iam_instance_profile')[0], 'name');
  return profile === undefined ? [] : [`# Covers ${profile} and any other profile that holds the old role.`];
}
