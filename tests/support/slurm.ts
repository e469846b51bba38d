/** A real Slurm cluster of two nodes on loopback, with a key and ports of its own, for as long as a test file runs. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { waitUntil } from "./cli.ts";
import { scratchFolder } from "./folders.ts";

export const isLive = ({ state }) => /RUNNING|PENDING|COMPLETING/.test(state);

export const needsSlurm = { skip: existsSync("/usr/sbin/slurmctld") ? false : "slurm-wlm and munge are not installed" };

const hasAccounting = ["sbin/slurmdbd", "sbin/mariadbd", "bin/mariadb"].every((name) => existsSync(`/usr/${name}`));
export const needsAccounting = {
  skip: hasAccounting ? needsSlurm.skip : "slurmdbd, mariadb-server-core and mariadb-client-core are not installed",
};

async function findPort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * `filter` is the body of the site's job_submit.lua, which sees the request as `job`. `config` is further lines of
 * slurm.conf. With `accounting`, the cluster has a database, so that `sacctmgr` can set limits.
 */
export async function startCluster({ maxArraySize = 3, filter = "", config = "", accounting = false } = {}) {
  const [folder, { username }] = [scratchFolder(), userInfo()];
  const at = (name) => join(folder, name);
  chmodSync(folder, 0o755);
  for (const name of ["state", "a", "b"]) mkdirSync(at(name));
  writeFileSync(at("key"), randomBytes(64), { mode: 0o600 });
  writeFileSync(at("cgroup.conf"), "CgroupPlugin=cgroup/v1\n");
  writeFileSync(
    at("job_submit.lua"),
    `function slurm_job_submit(job) ${filter} return slurm.SUCCESS end\nfunction slurm_job_modify() return slurm.SUCCESS end`,
  );
  const [databasePort, accountingPort] = [await findPort(), await findPort()];
  const limits = `AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=${accountingPort}
AccountingStoragePass=${at("munge")}
AccountingStorageEnforce=limits,qos`;
  writeFileSync(
    at("slurmdbd.conf"),
    `AuthInfo=socket=${at("munge")}
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=${accountingPort}
CommunicationParameters=NoInAddrAny
SlurmUser=${username}
PidFile=${at("dbd.pid")}
LogFile=${at("dbd.log")}
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=${databasePort}
StorageUser=${username}
`,
    { mode: 0o600 },
  );
  const node = async (name) =>
    `NodeName=${name} NodeHostname=localhost NodeAddr=127.0.0.1 Port=${await findPort()} CPUs=2 RealMemory=16000`;
  writeFileSync(
    at("slurm.conf"),
    `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=${await findPort()}
SlurmUser=${username}
SlurmdUser=${username}
# A requeued job waits until its credential has expired.
AuthInfo=socket=${at("munge")},cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=${at("state")}
SlurmdSpoolDir=${at("%n")}
SlurmctldPidFile=${at("ctld.pid")}
SlurmdPidFile=${at("%n.pid")}
SlurmctldLogFile=${at("ctld.log")}
SlurmdLogFile=${at("%n.log")}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MaxArraySize=${maxArraySize}
ReturnToService=2
KillWait=3
MinJobAge=3600
${filter && "JobSubmitPlugins=lua"}
${accounting ? limits : ""}
${config}
${await node("a")}
${await node("b")}
PartitionName=main Nodes=a,b Default=YES State=UP LLN=YES
PartitionName=closed Nodes=a,b State=DOWN
`,
  );
  const variables = { SLURM_CONF: at("slurm.conf") };
  const env = { ...process.env, ...variables };
  const call = (program, ...args) => execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe" });
  const daemons = [];
  const start = (program, ...args) =>
    daemons.push(
      spawn(`/usr/sbin/${program}`, args, { env, stdio: "ignore" }).on("spawn", function () {
        this.unref();
      }),
    );
  after(() => {
    call("scancel", "--me");
    for (const daemon of daemons) daemon.kill("SIGKILL");
  });

  const files = {
    socket: "munge",
    "key-file": "key",
    "pid-file": "munge.pid",
    "seed-file": "seed",
    "log-file": "munge.log",
  };
  start("munged", "--foreground", "--force", ...Object.entries(files).map(([flag, name]) => `--${flag}=${at(name)}`));
  await waitUntil(() => existsSync(at("munge")));
  if (accounting) {
    call("mariadb-install-db", "--no-defaults", "--force", `--datadir=${at("database")}`);
    const places = [`--datadir=${at("database")}`, `--socket=${at("database.socket")}`, `--port=${databasePort}`];
    start(
      "mariadbd",
      "--no-defaults",
      "--skip-grant-tables",
      "--bind-address=127.0.0.1",
      `--user=${username}`,
      ...places,
    );
    await waitUntil(() => existsSync(at("database.socket")));
    start("slurmdbd", "-D");
    await waitUntil(() => spawnSync("sacctmgr", ["--immediate", "add", "cluster", "test"], { env }).status === 0);
    call("sacctmgr", "--immediate", "add", "account", "lab");
    call("sacctmgr", "--immediate", "add", "user", username, "account=lab", "qos=normal");
    // root has an account already, which stays its default.
    Object.assign(variables, { SBATCH_ACCOUNT: "lab" });
    Object.assign(env, variables);
  }
  start("slurmctld", "-D");
  for (const name of ["a", "b"]) start("slurmd", "-D", "-N", name);
  await waitUntil(() => call("sinfo", "--noheader", "--partition=main", "--format=%D %t").trim() === "2 idle");

  const fields = { id: "%i", name: "%j", state: "%T", node: "%N", cpus: "%C", memory: "%m", time: "%l", account: "%a" };
  /** Every job so far. */
  const listJobs = () =>
    call("squeue", "--array", "--noheader", "--states=all", `--format=${Object.values(fields).join("|")}`)
      .split("\n")
      .filter(Boolean)
      .map((line) => Object.fromEntries(line.split("|").map((value, index) => [Object.keys(fields)[index], value])));
  return { variables, call, listJobs };
}

/** Variables with which a run, and none of its jobs, sees the store as through a cache that is so many seconds old. */
export const hideNewFiles = (seconds) => ({
  NODE_OPTIONS: `--import=${new URL("late-files.ts", import.meta.url)}`,
  LATE_SECONDS: String(seconds),
});
