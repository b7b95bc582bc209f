// A spec laid out as in a manifest.

/** @param {unknown} value @returns {value is object} */
const nested = (value) => typeof value === 'object' && value !== null && Object.keys(value).length > 0 && !('rawJSON' in value);

/** @param {unknown} value */
const plain = (value) => typeof value === 'string' && /^[\p{L}/_](?!.*(: | #|[:\s]$))/u.test(value) && !/^(true|false|null)$/.test(value);

/** Returns the lines of a value as YAML. @param {unknown} value @returns {string[]} */
export function outline(value) {
  if (typeof value === 'string' && value.includes('\n')) {
    return [value.endsWith('\n') ? '|' : '|-', ...value.replace(/\n$/, '').split('\n')];
  }
  if (!nested(value)) return [plain(value) ? String(value) : JSON.stringify(value)];
  return Object.entries(value).flatMap(([key, child]) => {
    const lines = outline(child);
    const indented = lines.map((line) => `  ${line}`);
    if (Array.isArray(value)) return [`- ${lines[0]}`, ...indented.slice(1)];
    return nested(child) ? [`${key}:`, ...indented] : [`${key}: ${lines[0]}`, ...indented.slice(1)];
  });
}
