import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';

export interface Member {
  readonly name: string;
  readonly type: string;
  readonly isOptional: boolean;
  readonly summary: string;
  readonly defaultValue: string;
}

export interface PublicType {
  readonly name: string;
  readonly kind: 'class' | 'interface' | 'enum';
  readonly base?: string;
  readonly summary: string;
  readonly members: Member[];
}

const INFRA = join(__dirname, '..', 'infra');
const oneLine = (text = ''): string => text.replace(/\s+/g, ' ').trim();

function parse(module: string): ts.SourceFile {
  const path = join(INFRA, `${module}.ts`);
  return ts.createSourceFile(path, readFileSync(path, 'utf8'), ts.ScriptTarget.Latest, true);
}

function summaryOf(node: ts.Node): string {
  return oneLine(ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(node).find(ts.isJSDoc)?.comment));
}

const hasFlag = (node: ts.Declaration, flag: ts.ModifierFlags): boolean =>
  (ts.getCombinedModifierFlags(node) & flag) !== 0;

function memberOf(node: ts.ClassElement | ts.TypeElement | ts.EnumMember): Member {
  const { type, questionToken } = node as Partial<ts.PropertySignature>;
  const parameters = ts.isMethodDeclaration(node) ? `(${node.parameters.map((one) => one.getText()).join(', ')})` : '';
  const defaultValue = ts.getJSDocTags(node).find(({ tagName }) => tagName.text === 'default')?.comment;
  return {
    name: node.name!.getText() + parameters,
    type: oneLine(type?.getText()),
    isOptional: questionToken !== undefined,
    summary: summaryOf(node),
    defaultValue: oneLine(ts.getTextOfJSDocComment(defaultValue)).replace(/^- /, ''),
  };
}

/** The types that the package exports, read from their source. */
export function publicTypes(): PublicType[] {
  const modules = parse('index')
    .statements.filter(ts.isExportDeclaration)
    .map(({ moduleSpecifier }) => (moduleSpecifier as ts.StringLiteral).text);
  return modules.flatMap((module) =>
    parse(module).statements.flatMap((node): PublicType[] => {
      if (!(ts.isClassDeclaration(node) || ts.isInterfaceDeclaration(node) || ts.isEnumDeclaration(node))) return [];
      if (!hasFlag(node, ts.ModifierFlags.Export)) return [];
      const members = [...node.members].filter((member) => member.name && !hasFlag(member, ts.ModifierFlags.Private));
      const kind = ts.isClassDeclaration(node) ? 'class' : ts.isEnumDeclaration(node) ? 'enum' : 'interface';
      const base = ts.isInterfaceDeclaration(node) ? node.heritageClauses?.[0]?.types[0]?.getText() : undefined;
      return [{ name: node.name!.text, kind, base, summary: summaryOf(node), members: members.map(memberOf) }];
    }),
  );
}
