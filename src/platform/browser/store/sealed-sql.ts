import type { Database } from '@sqlite.org/sqlite-wasm';
import { COMPARED_BLOBS, SECRET_TEXTS } from '../../../store/secrets.js';
import { type Sql, type SqlValue, storeFailed } from '../../../store/sql.js';
import { parameterColumns } from './parameter-columns.js';
import type { ValueCipher } from './value-cipher.js';

/** A column whose JSON a statement reads: `record ->> 'kind'`, or `json_valid(record)`. */
const JSON_OPERAND = /[\w.]+(?=\s*->)|(?<=\bjson_\w+\()[\w.]+(?=[,)])/g;

/** A write that was not understood fails, and stores no secret in the clear. JSON's `null` may be a literal. */
function refuseUnsealedWrites(database: Database): void {
  for (const secret of SECRET_TEXTS) {
    const [table, column] = secret.split('.');
    for (const [name, event] of [
      ['insert', 'INSERT'],
      ['update', `UPDATE OF ${column}`],
    ]) {
      database.exec(`CREATE TEMP TRIGGER "${secret} ${name}" BEFORE ${event} ON ${table}
        WHEN typeof(NEW.${column}) = 'text' AND NEW.${column} <> 'null'
        BEGIN SELECT RAISE(ABORT, '${secret} must be written from a plain parameter, which can be sealed'); END`);
    }
  }
}

/** Seals the values that `secrets.ts` names on their way into `sql`, and unseals them on their way out. */
export function sealedSql(sql: Sql, database: Database, cipher: ValueCipher): Sql {
  const plans = new Map<string, { query: string; columns: (string | undefined)[] }>();
  const columnsOf = (table: string): string[] =>
    sql.all<{ name: string }>('SELECT name FROM pragma_table_info(?)', table).map(({ name }) => name);

  function sealed(query: string, params: SqlValue[]): [string, ...SqlValue[]] {
    const plan = plans.get(query) ?? {
      query: query.replace(JSON_OPERAND, 'unsealed($&)'),
      columns: parameterColumns(query, columnsOf),
    };
    plans.set(query, plan);
    const values = params.map((value, index) => {
      const column = plan.columns[index] ?? '';
      if (value instanceof Uint8Array) return cipher.seal(value, COMPARED_BLOBS.includes(column));
      return typeof value === 'string' && SECRET_TEXTS.includes(column) ? cipher.seal(value) : value;
    });
    return [plan.query, ...values];
  }

  function unsealed<T>(value: T): T | SqlValue {
    try {
      return value instanceof Uint8Array ? cipher.unseal(value) : value;
    } catch {
      throw storeFailed(new Error('a row is damaged'));
    }
  }

  const unsealedRow = <Row>(row: object): Row =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, unsealed<unknown>(value)])) as Row;

  database.createFunction('unsealed', (_, value) => unsealed(value), { arity: 1, deterministic: true });
  refuseUnsealedWrites(database);
  return {
    isSealedByValue: true,
    run: (query, ...params) => sql.run(...sealed(query, params)),
    get<Row>(query: string, ...params: SqlValue[]) {
      const row = sql.get<object>(...sealed(query, params));
      return row && unsealedRow<Row>(row);
    },
    all: <Row>(query: string, ...params: SqlValue[]) => sql.all<object>(...sealed(query, params)).map(unsealedRow<Row>),
    tidy: () => sql.tidy(),
    close: () => sql.close(),
  };
}
