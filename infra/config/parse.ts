import { type Document, LineCounter, type Node, isPair, isScalar, parseAllDocuments, visit } from 'yaml';
import { UserError, messageOf, quote } from '../../core/errors';

type Refuse = (offset: number | undefined, problem: string) => never;

const NEEDS_QUOTES = /reserved character|alias/i;

/** Parses YAML or JSON. Scalars stay as they were typed, so `123`, `0123` and `1.30` are text, except in a pool's raw fields. */
export function parseConfig(text: string): unknown {
  const lineCounter = new LineCounter();
  const refuse: Refuse = (offset = 0, problem) => {
    const { line, col } = lineCounter.linePos(offset);
    throw new UserError(`Line ${line}, column ${col}: ${problem}`);
  };
  const documents = parseAllDocuments(withPlainSpacing(text), {
    lineCounter,
    schema: 'core',
    merge: true,
    logLevel: 'silent',
    // The parser's pretty errors quote the source line, which may hold a pasted Harness key.
    prettyErrors: false,
    // `checkStructure` finds duplicate keys instead. The parser's own check does not name the key, and takes quadratic
    // time.
    uniqueKeys: false,
  });
  const [error] = documents.flatMap((document) => [...document.errors, ...document.warnings]);
  if (error) {
    const fix = NEEDS_QUOTES.test(error.message) ? 'Put the value in quotes.' : 'Correct the YAML or JSON there.';
    refuse(error.pos[0], `${error.message.replace(/: .*/s, '')}. ${fix}`);
  }
  const [document, ...others] = documents.filter(
    ({ contents }) => contents !== null && !(isScalar(contents) && contents.value === null),
  );
  if (!document)
    throw new UserError('The file is empty. It needs cluster_name, ccm_k8s_connector_id and harness_api_key_secret.');
  if (others.length > 0)
    throw new UserError(
      'The file holds several YAML documents. Keep one, with a "clusters:" map for several clusters.',
    );

  keepAsTyped(document);
  checkStructure(document, refuse);
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (failure) {
    throw new UserError(`${messageOf(failure)}. Correct the anchors and aliases.`);
  }
}

/**
 * Normalizes line ends and spaces. The parser does not treat a lone CR as a line end, and it does not treat the
 * no-break spaces in text copied from a web page as indentation.
 */
function withPlainSpacing(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/^[ \u00a0-]+|:\u00a0+/gm, (gap) => gap.replaceAll('\u00a0', ' '));
}

function keepAsTyped(document: Document): void {
  visit(document, {
    Scalar(role, scalar, path) {
      if (
        path.some((node) => isPair(node) && /^(raw_node_(pool|class)|(chart|delegate)_values)$/.test(String(node.key)))
      )
        return;
      if (role === 'key' && typeof scalar.value !== 'symbol') scalar.value = scalar.source?.trim();
      else if (['number', 'boolean'].includes(typeof scalar.value)) scalar.value = scalar.source;
    },
  });
}

/**
 * Refuses a duplicate key, which would silently lose a value, and an alias inside its own anchor, which would be
 * circular.
 */
function checkStructure(document: Document, refuse: Refuse): void {
  const anchors = new Map<string, Node>();
  visit(document, {
    Alias(_role, alias, path) {
      const target = anchors.get(alias.source);
      if (target && path.includes(target))
        refuse(alias.range?.[0], 'this alias is inside its own anchor. Write the value out.');
    },
    Value(_role, node) {
      if (node.anchor) anchors.set(node.anchor, node);
      const seen = new Set<string>();
      for (const pair of isScalar(node) ? [] : node.items) {
        if (!isPair(pair) || !isScalar(pair.key) || typeof pair.key.value === 'symbol') continue;
        const key = String(pair.key.value);
        if (seen.has(key)) refuse(pair.key.range?.[0], `the key ${quote(key)} is given twice. Keep one.`);
        seen.add(key);
      }
    },
  });
}
