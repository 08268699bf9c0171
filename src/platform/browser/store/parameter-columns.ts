const TABLE = /\b(?:INTO|UPDATE(?: OR \w+)?|FROM)\s+(\w+)/;
const INSERTED = /\bINTO\s+\w+\s*(?:\(([^)]*)\))?\s*(?:VALUES\s*\(|SELECT\b)/;
/** A text literal, an assigned or compared parameter, another parameter, or what shapes a list of values. */
const TOKEN = /'[^']*'|(\w+)\s*=\s*\?|[?(),]|\bFROM\b/g;

/**
 * For each `?` of a statement, the `table.column` that it is inserted into, assigned to or compared with by `=`, if
 * any. It knows the store's plain statements, not all of SQL.
 */
export function parameterColumns(query: string, columnsOf: (table: string) => string[]): (string | undefined)[] {
  const table = TABLE.exec(query)?.[1] ?? '';
  const insert = INSERTED.exec(query);
  const listStart = insert ? insert.index + insert[0].length : Infinity;
  let list = insert ? (insert[1]?.match(/\w+/g) ?? columnsOf(table)) : [];
  let depth = 0;

  const columns: (string | undefined)[] = [];
  for (const { 0: token, 1: named, index } of query.matchAll(TOKEN)) {
    const isInList = index >= listStart;
    if (named !== undefined) columns.push(named);
    else if (token === '?') columns.push(isInList && depth === 0 ? list[0] : undefined);
    else if (!isInList) continue;
    else if (token === '(') depth++;
    else if (depth > 0) depth -= Number(token === ')');
    else if (token === ',') list = list.slice(1);
    else if (token === ')' || token === 'FROM') list = [];
  }
  return columns.map((column) => column && `${table}.${column}`);
}
