import { Document, Scalar, visit } from 'yaml';

/** Kubernetes's YAML parser drops underscores, and then reads more forms as numbers than YAML 1.1 does, such as 0o17. */
const GO_NUMBER = /^[-+]?(0[xob][-+]?[0-9a-f]+|[0-9.]+(e[-+]?[0-9]+)?)$/i;

/** Writes manifests as YAML in which Kubernetes reads every string as a string. */
export function manifestsYaml(manifests: object[]): string {
  return manifests
    .map((manifest) => {
      // Kubernetes reads YAML 1.1, in which strings such as "yes" and "on" must be quoted.
      const document = new Document(manifest, { version: '1.1', aliasDuplicateObjects: false });
      visit(document, {
        Scalar(_key, node) {
          if (typeof node.value === 'string' && GO_NUMBER.test(node.value.replaceAll('_', '')))
            node.type = Scalar.QUOTE_DOUBLE;
        },
      });
      return document.toString({ lineWidth: 0 });
    })
    .join('---\n');
}
