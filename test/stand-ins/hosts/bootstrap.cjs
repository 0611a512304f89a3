// Stands in for the Lambda runtime. It loads index.js from the working folder, and calls its handler with each event
// on standard input, one to a line. A line of standard output that begins with a NUL is a message to the host.
const { ChildProcess } = require('node:child_process');
const fs = require('node:fs');

const tell = (message) => process.stdout.write(`\0${JSON.stringify(message)}\n`);
const children = new Set();

// No stand-in has a host name, so a call that needs one would leave this machine.
require('node:dns').lookup = (hostname, ...rest) =>
  process.nextTick(rest.at(-1), new Error(`The function would call ${hostname}, which is not a stand-in.`));

function isScript(file) {
  const start = new Uint8Array(2);
  const descriptor = fs.openSync(file);
  fs.readSync(descriptor, start);
  fs.closeSync(descriptor);
  return String.fromCharCode(...start) === '#!';
}

// Every function of child_process ends in this method. Windows ignores a "#!" line, so a script is handed to Node.
const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  const args = options.args.slice(1);
  const remote = args.find((arg) => /^\w+:\/\/(?!127\.0\.0\.1:)/.test(arg));
  if (remote) throw new Error(`Helm would call ${remote}, which is not a stand-in.`);
  children.add(this.on('exit', () => children.delete(this)));
  if (isScript(options.file))
    return spawn.call(this, { ...options, file: process.execPath, args: [process.execPath, options.file, ...args] });
  tell({ command: { args, env: Object.fromEntries(options.envPairs.map((pair) => pair.split(/=(.*)/s, 2))) } });
  return spawn.call(this, options);
};

/** The resident memory of a child process. It is zero on a system without /proc. */
function rssOf({ pid }) {
  try {
    return 1024 * Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  } catch {
    return 0;
  }
}

// Memory is sampled, because the peak that the operating system reports for a process starts at its parent's peak.
let peakRss = 0;
function sample() {
  const total = [...children].reduce((sum, child) => sum + rssOf(child), process.memoryUsage.rss());
  return (peakRss = Math.max(peakRss, total));
}
setInterval(sample, 10);

const { handler } = require(`${process.cwd()}/index.js`);

async function invoke({ event, end }) {
  let returned = true;
  try {
    await handler(event, { getRemainingTimeInMillis: () => end - Date.now() });
  } catch (error) {
    console.log(error);
    returned = false;
  }
  const clients = Object.keys(require.cache).flatMap((file) => /@aws-sdk\/client-[\w-]+/.exec(file) ?? []);
  tell({ returned, usage: { peakRssMb: sample() / 2 ** 20, clients: [...new Set(clients)] } });
}

let unread = '';
process.stdin.setEncoding('utf8').on('data', (text) => {
  const lines = (unread + text).split('\n');
  unread = lines.pop();
  for (const line of lines) invoke(JSON.parse(line));
});
process.stdin.on('end', () => process.exit());
