// @ts-check
// Shows jest other arguments than node was given, only while it reads them.
// Tests may run in this very process, and some parse process.argv.

/** @type {string[]} */
const given = process.argv;
process.argv = [...given.slice(0, 2), ...JSON.parse(process.env.KSTRL_JEST_ARGS ?? "[]")];
delete process.env.KSTRL_JEST_ARGS;
process.execArgv.splice(process.execArgv.indexOf(`--require=${__filename}`), 1);
setImmediate(() => {
  process.argv = given;
});
