// Stands in for the Lambda runtime. It loads index.js from the working folder, and calls its handler with the event
// from standard input.
const end = Date.now() + Number(process.argv[2]);
const event = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));

// Memory is sampled, because the peak that the operating system reports for a process starts at its parent's peak.
let peakRss = 0;
const sample = () => (peakRss = Math.max(peakRss, process.memoryUsage.rss()));
setInterval(sample, 10);

function exit(code) {
  const clients = Object.keys(require.cache).flatMap((file) => /@aws-sdk\/client-[\w-]+/.exec(file) ?? []);
  const usage = { peakRssMb: sample() / 2 ** 20, clients: [...new Set(clients)] };
  process.stdout.write('', () => process.stderr.write(`\0${JSON.stringify(usage)}`, () => process.exit(code)));
}

require(`${process.cwd()}/index.js`)
  .handler(event, { getRemainingTimeInMillis: () => end - Date.now() })
  .then(
    () => exit(0),
    (error) => {
      console.error(error);
      exit(1);
    },
  );
