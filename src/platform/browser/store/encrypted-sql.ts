import type { Database } from '@sqlite.org/sqlite-wasm';
import { COMPARED_BLOBS, SECRET_TEXTS } from '../../../store/secrets.js';
import { type Sql, type SqlValue, storeFailed } from '../../../store/sql.js';
import { parameterColumns } from './parameter-columns.js';
import type { ValueCipher } from './value-cipher.js';

/** A column whose JSON a statement reads: `record ->> 'kind'`, or `json_valid(record)`. */
const JSON_OPERAND = /[\w.]+(?=\s*->)|(?<=\bjson_\w+\()[\w.]+(?=[,)])/g;

/** A write that was not understood fails, and stores no secret in the clear. JSON's `null` may be a literal. */
function refusePlaintextWrites(database: Database): void {
  for (const secret of SECRET_TEXTS) {
    const [table, column] = secret.split('.');
    for (const [name, event] of [
      ['insert', 'INSERT'],
      ['update', `UPDATE OF ${column}`],
    ]) {
      database.exec(`CREATE TEMP TRIGGER "${secret} ${name}" BEFORE ${event} ON ${table}
        WHEN typeof(NEW.${column}) = 'text' AND NEW.${column} <> 'null'
        BEGIN SELECT RAISE(ABORT, '${secret} must be written from a plain parameter, which can be encrypted'); END`);
    }
  }
}

/** Encrypts the values that `secrets.ts` names on their way into `sql`, and decrypts them on their way out. */
export function encryptedSql(sql: Sql, database: Database, cipher: ValueCipher): Sql {
  const plans = new Map<string, { query: string; columns: (string | undefined)[] }>();
  const columnsOf = (table: string): string[] =>
    sql.all<{ name: string }>('SELECT name FROM pragma_table_info(?)', table).map(({ name }) => name);

  function encrypted(query: string, params: SqlValue[]): [string, ...SqlValue[]] {
    const plan = plans.get(query) ?? {
      query: query.replace(JSON_OPERAND, 'decrypted($&)'),
      columns: parameterColumns(query, columnsOf),
    };
    plans.set(query, plan);
    const values = params.map((value, index) => {
      const column = plan.columns[index] ?? '';
      if (value instanceof Uint8Array) return cipher.encrypt(value, COMPARED_BLOBS.includes(column));
      return typeof value === 'string' && SECRET_TEXTS.includes(column) ? cipher.encrypt(value) : value;
    });
    return [plan.query, ...values];
  }

  function decrypted<T>(value: T): T | SqlValue {
    try {
      return value instanceof Uint8Array ? cipher.decrypt(value) : value;
    } catch {
      throw storeFailed(new Error('a row is damaged'));
    }
  }

  const decryptedRow = <Row>(row: object): Row =>
    Object.fromEntries(Object.entries(row).map(([name, value]) => [name, decrypted<unknown>(value)])) as Row;

  database.createFunction('decrypted', (_, value) => decrypted(value), { arity: 1, deterministic: true });
  refusePlaintextWrites(database);
  return {
    isEncryptedByValue: true,
    run: (query, ...params) => sql.run(...encrypted(query, params)),
    get<Row>(query: string, ...params: SqlValue[]) {
      const row = sql.get<object>(...encrypted(query, params));
      return row && decryptedRow<Row>(row);
    },
    all: <Row>(query: string, ...params: SqlValue[]) =>
      sql.all<object>(...encrypted(query, params)).map(decryptedRow<Row>),
    tidy: () => sql.tidy(),
    close: () => sql.close(),
  };
}
