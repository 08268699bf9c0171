declare module '@sqlite.org/sqlite-wasm/sqlite3.wasm' {
  /** The build puts the file here, gzipped and in base64. */
  const packed: string;
  export default packed;
}
