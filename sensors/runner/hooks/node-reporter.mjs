// @ts-check
// Gives kstrl the start and the end of each test of `node --test`, as JSON lines.

/**
 * @typedef {{name: string, nesting: number, file?: string, skip?: unknown, todo?: unknown, details?: {type?: string}}} Data
 * @param {AsyncIterable<{type: string, data: Data}>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (type === "test:start" || type === "test:pass" || type === "test:fail") {
      const { name, nesting, file } = data;
      const skipped = Boolean(data.skip || data.todo);
      yield JSON.stringify({ type, name, nesting, file, skipped, suite: data.details?.type === "suite" }) + "\n";
    }
  }
}
