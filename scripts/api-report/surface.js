import ts from 'typescript';

const PRIVATE_LIBRARIES = /node_modules\/(fp-ts|io-ts|@signalapp\/libsignal-client)\//;
const printer = ts.createPrinter({ removeComments: true });

const isOurs = (node) => !node.getSourceFile().fileName.includes('node_modules');
const statementOf = (node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node);
const isTopLevel = (node) => !ts.isSourceFile(node) && ts.isSourceFile(statementOf(node).parent);
const byName = (a, b) => a.name.localeCompare(b.name, 'en');

function textOf({ declarations }) {
  const print = (node) => printer.printNode(ts.EmitHint.Unspecified, statementOf(node), node.getSourceFile());
  return declarations.map(print).join('\n').replace(/^(export )?(declare )?/gm, '');
}

/** What an entry exports, the unexported types that those mention, and what is wrong with either. */
export function surfaceOf(program, entry) {
  const checker = program.getTypeChecker();
  const resolve = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  const exported = checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(entry.types)))
    .map((alias) => ({ name: alias.name, symbol: resolve(alias) }));
  const problems = new Set();
  const reached = new Set(exported.map(({ symbol }) => symbol));

  function visit(node, owner) {
    const found = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    const symbol = found && resolve(found);
    for (const declaration of (symbol && symbol.declarations) || []) {
      const [, library] = PRIVATE_LIBRARIES.exec(declaration.getSourceFile().fileName) ?? [];
      if (library) problems.add(`${entry.name}: ${owner} shows a type of ${library}`);
      if (isOurs(declaration) && isTopLevel(declaration)) reached.add(symbol);
    }
    ts.forEachChild(node, (child) => visit(child, owner));
  }
  // The set grows while it is walked.
  for (const symbol of reached) symbol.declarations?.forEach((node) => visit(node, symbol.name));

  for (const { name, symbol } of exported) {
    if (symbol.getDocumentationComment(checker).length === 0) problems.add(`${entry.name}: ${name} has no doc comment`);
  }
  const describe = ({ name, symbol }) => ({
    name,
    summary: ts.displayPartsToString(symbol.getDocumentationComment(checker)).replace(/\s+/g, ' '),
    text: textOf(symbol),
  });
  const mentioned = [...reached].slice(new Set(exported.map(({ symbol }) => symbol)).size);
  return {
    exported: exported.map(describe).sort(byName),
    mentioned: mentioned.map((symbol) => describe({ name: symbol.name, symbol })).sort(byName),
    problems: [...problems],
  };
}
