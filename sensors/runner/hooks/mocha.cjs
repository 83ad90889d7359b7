// @ts-check
// Has mocha run all of the wanted tests and no others, and gives kstrl each
// result as a JSON line. With --parallel, this is loaded in every worker.

/**
 * @typedef {{title: string, file?: string, titlePath(): string[]}} Test
 * @typedef {{tests: Test[], suites: Suite[], bail(on: boolean): void}} Suite
 * @typedef {{suite: Suite, on(event: string, listener: (test: Test) => void): void}} Runner
 * @type {{main: string, report: string, files: string[] | null, titles: string[] | null}}
 */
const { main, report, files, titles } = JSON.parse(process.env.KSTRL_MOCHA ?? "{}");
const { appendFileSync, realpathSync } = require("node:fs");
const { prototype } = require("node:module").createRequire(realpathSync(main))("..").Runner;

/** @param {Suite} suite */
function narrow(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => (files?.includes(test.file ?? "") ?? true) && (titles?.includes(test.title) ?? true));
  suite.suites.forEach(narrow);
}

const run = prototype.run;
/**
 * @this {Runner}
 * @param {unknown[]} args
 */
prototype.run = function (...args) {
  narrow(this.suite);
  for (const status of ["pass", "fail", "pending"]) {
    this.on(status, (test) => appendFileSync(report, JSON.stringify({ status, file: test.file, path: test.titlePath() }) + "\n"));
  }
  return run.apply(this, args);
};
