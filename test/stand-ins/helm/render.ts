import { memoize } from 'es-toolkit';
import { parseAllDocuments, stringify } from 'yaml';
import { KINDS, pluralOf } from '../kubernetes/kinds';
import { mergePatch } from '../kubernetes/patches';
import type { Chart } from './charts';
import type { Release } from './storage';

/** Returns a chart's templates as Go template text, by file name. Both Helms render this same text. */
export const templatesOf = memoize((chart: Chart): Record<string, string> => {
  const files = chart.templates.map(({ when, ...object }, index) => {
    // An action that ends in `int` is a number, so it loses the quotes that YAML put around it.
    const text = stringify(object, {
      lineWidth: 0,
      aliasDuplicateObjects: false,
      defaultStringType: 'QUOTE_DOUBLE',
      defaultKeyType: 'PLAIN',
    }).replace(/"(\{\{ \S+ \| int \}\})"/g, '$1');
    return [`${index}-${pluralOf(object)}.yaml`, when ? `{{ if ${when} }}\n${text}{{ end }}\n` : text];
  });
  return Object.fromEntries(files);
});

/** Renders a chart's manifest. It knows only the few forms of Go's template language that the stand-in charts use. */
export function render(chart: Chart, values: object, release: { Name: string; Namespace: string }) {
  const scope = { Values: mergePatch(chart.values, values), Release: release, Chart: { Version: chart.version } };
  const read = (path: string) =>
    path
      .split('.')
      .slice(1)
      .reduce((at, key) => at?.[key], scope as any) ?? '';
  const holds = (condition: string) => {
    const [, operator, path, text] = /^(eq|ne) (\S+) "(.*)"$/.exec(condition) ?? [];
    return operator ? (read(path) === text) === (operator === 'eq') : Boolean(read(condition));
  };
  const documents = Object.entries(templatesOf(chart)).map(([file, template]) => {
    const text = template
      .replace(/^\{\{ if (.+?) \}\}\n(.*)\{\{ end \}\}\n$/s, (_, condition, body) => (holds(condition) ? body : ''))
      .replace(/\{\{ (\S+)(?: \| (\w+))? \}\}/g, (_, path, filter) =>
        filter === 'b64enc' ? btoa(read(path)) : read(path),
      );
    return text && `---\n# Source: ${chart.name}/templates/${file}\n${text}`;
  });
  return documents.join('');
}

const parseManifest = memoize((manifest: string) => parseAllDocuments(manifest).map((document) => document.toJSON()));

/** Returns the objects of a release's manifest, each in the release's namespace if its kind has one. */
export function objectsOf({ manifest, namespace }: Release): any[] {
  return parseManifest(manifest)
    .filter(Boolean)
    .map((object) => (KINDS[pluralOf(object)].isNamespaced ? mergePatch(object, { metadata: { namespace } }) : object));
}
