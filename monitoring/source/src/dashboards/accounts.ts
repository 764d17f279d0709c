import { board, filter } from "../board.js";
import { blockedJobs, CPU, GPU, NO_GPUS } from "../figures.js";
import { bars, graph, type Panel, stat, type Step, table } from "../panels.js";
import { hoursInRange, inRange, max, of, quantile, ratio, topTen, total } from "../promql.js";

const SELECTED = 'account=~"$account"';
const ALLOCATED = 'state="allocated"';
const NO_JOBS = "No jobs, or no data";
const NO_LIMITS = "No enforced limits, or no data";
const NO_BUDGETS = "No GrpTRESMins, or no data";
const NO_SHARES = "No fair share, or no data";
const LIMIT_HEADINGS = { limit: "Limit", resource: "Resource", model: "Model" };
const NEARLY_FULL: Step[] = [["orange", 0.9], ["red", 1]];

/** Use ÷ limit. Limits on jobs get the `resource` "running jobs" or "submitted jobs". */
function limitUse(scope: string, ...matchers: string[]): string {
  const jobs = `label_replace(${of(`slurm_${scope}_job_limit_usage_ratio`, ...matchers)}, "resource", "$1 jobs", "state", "(.+)")`;
  return max(`${of(`slurm_${scope}_limit_usage_ratio`, ...matchers)} or ${jobs}`, `${scope}, resource, model`);
}

/** How many match; 0 only while `known` has a result. */
const count = (expr: string, known: string): string => `count(${expr}) or 0 * ${max(known)}`;

function queues(scope: string, heading: string, about: string, ...matchers: string[]): Panel {
  const jobs = (state: string): string => total(of(`slurm_${scope}_queue_jobs`, ...matchers, `state="${state}"`), scope);
  const resource = (name: string, state: string): string => total(of(`slurm_${scope}_queue_resource`, ...matchers, name, state), scope);
  return table({
    title: `Jobs and resources by ${heading === "QOS" ? heading : scope}`,
    about,
    unit: "short",
    width: 24,
    labels: { [scope]: heading },
    columns: {
      Running: { expr: jobs("running") },
      Pending: { expr: jobs("pending") },
      "CPUs held": { expr: resource(CPU, ALLOCATED) },
      "CPUs asked for": { expr: resource(CPU, 'state="pending"') },
      "GPUs held": { expr: resource(GPU, ALLOCATED) },
      "GPUs asked for": { expr: resource(GPU, 'state="pending"') },
      "Memory held": { expr: resource('resource="memory"', ALLOCATED), unit: "bytes" },
    },
    empty: NO_JOBS,
  });
}

function holders(scope: string, name: string, resource: string, ...matchers: string[]): Panel {
  const held = of(`slurm_${scope}_queue_resource`, ...matchers, resource, ALLOCATED);
  return graph({
    title: `${name} held, by ${scope}`,
    about: `The ten ${scope}s that held the most over the time range.`,
    unit: "short",
    lines: { [`{{${scope}}}`]: topTen(total(held, scope), scope, "sum_over_time", held) },
    empty: NO_JOBS,
  });
}

function hours(name: string, resource: string, empty: string): Panel {
  return bars({
    title: `${name} hours by account`,
    about: "Allocated in the time range, while the exporter watched; the top 15. For billing, use sreport.",
    unit: "suffix: h",
    expr: `topk(15, ${inRange(of("slurm_account_resource_seconds_total", SELECTED, resource), "account")} / 3600 > 0)`,
    legend: "{{account}}",
    empty,
  });
}

function limits(scope: string, title: string, ...matchers: string[]): Panel {
  return bars({
    title,
    about: "The 15 fullest group limits, as the controller counts their use. A job can wait below 100%, if it would not fit.",
    unit: "percentunit",
    expr: `topk(15, ${limitUse(scope, ...matchers)})`,
    legend: `{{${scope}}}: {{resource}} {{model}}`,
    warn: NEARLY_FULL,
    empty: NO_LIMITS,
  });
}

function stoppingLimits(): Panel {
  const blocked = `${of("slurm_account_limit_blocked_jobs", SELECTED)} or ${of("slurm_qos_limit_blocked_jobs")}`;
  return table({
    title: "Limits that hold jobs",
    about: "The pending jobs that each limit stops, now or once the jobs before them run. The account may be a parent of theirs.",
    unit: "short",
    labels: { account: "Account", qos: "QOS", ...LIMIT_HEADINGS },
    columns: { Jobs: { expr: max(blocked, "account, qos, limit, resource, model") } },
    empty: "None, or no data",
  });
}

function userLimits(): Panel {
  const use = max(of("slurm_user_limit_usage_ratio", 'account=~"$account|"'), "user, account, qos, limit, resource, model");
  return table({
    title: "Limits on single users",
    about: "The 50 fullest limits on users who have jobs. Each comes from either the user's association with an account, or a QOS.",
    unit: "percentunit",
    labels: { user: "User", account: "Account", qos: "QOS", ...LIMIT_HEADINGS },
    columns: { "In use": { expr: `topk(50, ${use})`, warn: NEARLY_FULL } },
    empty: NO_LIMITS,
  });
}

const budget = (part: "used" | "limit", ...matchers: string[]): string =>
  max(`${of(`slurm_account_budget_${part}_seconds`, SELECTED, ...matchers)} or ${of(`slurm_qos_budget_${part}_seconds`, ...matchers)}`, "account, qos, resource, model");
const budgetSpent = ratio(budget("used"), budget("limit"));
/** Memory is in byte-seconds, which make no hours that people know. */
const budgetHours = (part: "used" | "limit"): string => `${budget(part, 'resource!="memory"')} / 3600`;

function waits(): Panel {
  const started = (q: number): string => quantile(q, inRange(of("slurm_account_job_wait_seconds_bucket", SELECTED), "account, le"));
  const waiting = (causes: string): string => total(of("slurm_account_blocked_jobs", SELECTED, causes), "account");
  return table({
    title: "Waits by account",
    about: "The jobs that wait now, and the time from eligible to start of those that started in the time range.",
    unit: "short",
    labels: { account: "Account" },
    columns: {
      Pending: { expr: total(of("slurm_account_queue_jobs", SELECTED, 'state="pending"'), "account") },
      "For nodes": { expr: waiting('cause=~"capacity|nodes"') },
      "For a limit": { expr: waiting('cause="limit"') },
      "95th percentile": { expr: started(0.95), unit: "s" },
      "Median wait": { expr: started(0.5), unit: "s" },
    },
    empty: NO_JOBS,
  });
}

const hoursInPartition = (resource: string): { expr: string } => ({
  expr: `${inRange(of("slurm_account_partition_resource_seconds_total", SELECTED, resource), "account, partition")} / 3600 > 0`,
});
const own = (resource: string): string => total(of("slurm_partition_queue_resource", resource, ALLOCATED), "partition");
/** Nodes and jobs are read one after the other, so the difference can dip below 0. */
const guests = (resource: string): string => `clamp_min(${total(of("slurm_partition_capacity", resource, ALLOCATED), "partition")} - ${own(resource)}, 0)`;

const share = (family: string): string => max(of(`slurm_fairshare_${family}_ratio`, SELECTED, 'user=""', 'account!="root"'), "account");
const active = (scope: string): string => count(`${total(of(`slurm_${scope}_queue_jobs`, `${scope}!=""`), scope)} > 0`, of("slurm_cluster_queue_jobs"));

export const accounts = board({
  name: "accounts",
  title: "Accounts, users and limits",
  about: "Who holds and asks for what, who is at a limit, and whose turn it is. Limits and fair share need slurmdbd.",
  from: "now-7d",
  filters: [filter("account", "Account", `{__name__=~"slurm_account_info|slurm_account_queue_jobs", cluster="$cluster"}`)],
  headline: [
    stat({
      title: "Accounts at a limit",
      about: "Accounts that have used up one of their group limits, or whose next job does not fit under one.",
      unit: "short",
      width: 6,
      expr: count(max(`${limitUse("account")} >= 1 or ${of("slurm_account_limit_blocked_jobs", 'limit=~"Grp.*"')} > 0`, "account"), of("slurm_account_info")),
      warn: [["orange", 1]],
      empty: "No slurmdbd, or no data",
    }),
    stat({ title: "Jobs held by account or QOS limits", about: "Pending jobs with the cause limit, less those that their own array throttles.", unit: "short", width: 6, expr: blockedJobs('cause="limit", reason!="JobArrayTaskLimit"') }),
    stat({ title: "Accounts with jobs", about: "Accounts with a pending or running job of their own.", unit: "short", width: 6, expr: active("account") }),
    stat({ title: "Users with jobs", about: "Users with a pending or running job.", unit: "short", width: 6, expr: active("user") }),
  ],
  rows: {
    Limits: [limits("account", "Account limits in use", SELECTED), limits("qos", "QOS limits in use"), stoppingLimits(), userLimits()],
    Budgets: [
      table({
        title: "Budgets",
        about: "GrpTRESMins, and the use that counts against it. That use decays or is reset as fair share is.",
        unit: "suffix: h",
        labels: { account: "Account", qos: "QOS", resource: "Resource", model: "Model" },
        columns: { Spent: { expr: budgetSpent, unit: "percentunit", warn: NEARLY_FULL }, Used: { expr: budgetHours("used") }, Budget: { expr: budgetHours("limit") } },
        empty: NO_BUDGETS,
      }),
      graph({ title: "Share of each budget spent", about: "At 100%, no more jobs start.", unit: "percentunit", lines: { "{{account}}{{qos}}: {{resource}} {{model}}": budgetSpent }, empty: NO_BUDGETS }),
    ],
    Waits: [
      waits(),
      table({
        title: "Waiting jobs by user",
        about: "The 50 largest groups of pending jobs, in all accounts.",
        unit: "short",
        labels: { user: "User", cause: "Cause" },
        columns: { Jobs: { expr: `topk(50, ${total(of("slurm_user_blocked_jobs"), "user, cause")})` } },
        empty: "Nothing waits, or no data",
      }),
    ],
    "Selected accounts": [
      queues("account", "Account", "Each account's own jobs, without those of its sub-accounts.", SELECTED),
      holders("account", "GPUs", GPU, SELECTED),
      holders("account", "CPUs", CPU, SELECTED),
      hours("GPU", GPU, NO_GPUS),
      hours("CPU", CPU, NO_JOBS),
      table({
        title: "Billing by account and partition",
        about: "In the time range, while the exporter watched. Billing is Slurm's sum by TRESBillingWeights, or CPUs without them. For invoices, use sreport.",
        unit: "suffix: h",
        labels: { account: "Account", partition: "Partition" },
        columns: { "Billing hours": hoursInPartition('resource="billing"'), "CPU hours": hoursInPartition(CPU), "GPU hours": hoursInPartition(GPU) },
        empty: NO_JOBS,
      }),
      table({
        title: "Guests on each partition's nodes",
        about: "In the time range, for all accounts. A guest is a job of another partition that has the same nodes, as a scavenger queue has an owner's.",
        unit: "suffix: h",
        labels: { partition: "Partition" },
        columns: {
          "Guests' CPU hours": { expr: hoursInRange(guests(CPU)) },
          "Own CPU hours": { expr: hoursInRange(own(CPU)) },
          "Guests' GPU hours": { expr: hoursInRange(guests(GPU)) },
          "Own GPU hours": { expr: hoursInRange(own(GPU)) },
        },
      }),
    ],
    "Fair share": [
      table({
        title: "Shares and usage by account",
        about: "NormShares and EffectvUsage, as in sshare. Under Fair Tree both are parts of the parent account.",
        unit: "percentunit",
        labels: { account: "Account" },
        columns: { Used: { expr: share("usage") }, Due: { expr: share("shares") } },
        empty: NO_SHARES,
      }),
      table({
        title: "Fair-share factor by user",
        about: "FairShare, as in sshare. The lowest come first: their jobs get the least priority from it.",
        unit: "short",
        labels: { user: "User", account: "Account", partition: "Partition" },
        columns: { Factor: { expr: max(of("slurm_fairshare_factor", SELECTED, 'user!=""'), "user, account, partition") } },
        ascending: true,
        unlinked: true,
        empty: NO_SHARES,
      }),
    ],
    "All users and QOS": [
      queues("user", "User", "Each user's jobs, in all accounts."),
      holders("user", "GPUs", GPU),
      holders("user", "CPUs", CPU),
      queues("qos", "QOS", "The jobs that run or wait under each QOS."),
    ],
  },
});
