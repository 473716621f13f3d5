// Node's file calls in the current directory, which the argument shows through another mount.
const assert = require('assert');
const fs = require('fs');
const { pipeline } = require('stream/promises');

const other = process.argv[2];

// Resolves at an event after which the file reads as `text`. A watcher holds the process open, so
// without that event the test runs out of time.
function heard(watch, text) {
  return new Promise((resolve) => {
    const watcher = fs.watch(watch, () => {
      if (fs.readFileSync(`${other}/f`, 'utf8') !== text) return;
      watcher.close();
      resolve();
    });
  });
}

async function checkFiles() {
  const work = fs.mkdtempSync('work-');
  const big = Buffer.alloc(1 << 20, 'quorum');
  fs.mkdirSync(`${work}/a/b`, { recursive: true });
  await fs.promises.writeFile(`${work}/a/big`, big);
  await pipeline(fs.createReadStream(`${work}/a/big`), fs.createWriteStream(`${work}/a/b/piped`));
  fs.copyFileSync(`${work}/a/b/piped`, `${work}/a/b/copied`);
  await Promise.all([1, 2, 3, 4].map((n) => fs.promises.appendFile(`${work}/a/log`, `${n}`)));
  fs.cpSync(`${work}/a`, `${work}/c`, { recursive: true, preserveTimestamps: true });
  assert.throws(() => fs.writeFileSync(`${work}/c/log`, '', { flag: 'wx' }), { code: 'EEXIST' });

  fs.fsyncSync(fs.openSync(other));
  assert(fs.readFileSync(`${other}/${work}/c/b/copied`).equals(big));
  assert.equal([...fs.readFileSync(`${other}/${work}/c/log`, 'utf8')].sort().join(''), '1234');
  await fs.promises.rm(work, { recursive: true });
}

async function checkWatchers() {
  const written = [heard(other, 'written\n'), heard(`${other}/f`, 'written\n')];
  fs.writeFileSync('f', 'written\n');
  await Promise.all(written);

  const renamed = heard(other, 'node\n');
  fs.writeFileSync('new', 'node\n', { mode: 0o640 });
  fs.renameSync('new', 'f');
  await renamed;
}

checkFiles().then(checkWatchers);
