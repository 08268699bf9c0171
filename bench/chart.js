const [WIDTH, LABELS, ROW, TOP] = [760, 250, 30, 46];

/** A bar for each throughput ratio; the dashed line is the baseline. It has its own background, so it reads on any page. */
export function chart(rows) {
  const most = Math.max(1.5, ...rows.map(({ ratio }) => ratio * 1.12));
  const x = (ratio) => (LABELS + ((WIDTH - LABELS - 20) * ratio) / most).toFixed(1);
  const height = TOP + rows.length * ROW + 14;
  const bars = rows.map(({ short, ratio }, index) => {
    const y = TOP + index * ROW;
    return `<text x="${LABELS - 10}" y="${y + 14}" text-anchor="end">${short}</text>
<rect x="${LABELS}" y="${y}" width="${(x(ratio) - LABELS).toFixed(1)}" height="18" rx="3" fill="#93c5fd"/>
<text x="${LABELS + 6}" y="${y + 14}" font-weight="bold">${ratio.toFixed(2)}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="#111827">
<rect width="${WIDTH}" height="${height}" rx="8" fill="#fff"/>
<text x="16" y="24" font-weight="bold">Throughput, as a ratio to its baseline</text>
<path d="M${x(1)} ${TOP - 8}V${height - 8}" stroke="#9ca3af" stroke-dasharray="3 3"/>
<text x="${x(1)}" y="${TOP - 12}" text-anchor="middle" fill="#6b7280">1.0</text>
${bars.join('\n')}
</svg>
`;
}
