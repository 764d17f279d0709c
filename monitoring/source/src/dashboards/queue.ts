import { board, filter } from "../board.js";
import { CAUSES, OUTCOMES } from "../colors.js";
import { blockedJobs, CPU, GPU, NO_GPUS, pendingJobs } from "../figures.js";
import { bars, graph, type Panel, stat, table } from "../panels.js";
import { inRange, max, of, perHour, quantile, ratio, total } from "../promql.js";

const SELECTED = 'partition=~"$partition"';
const WANTS_NODES = 'cause=~"capacity|nodes"';
const FAILED = 'state=~"failed|out_of_memory|node_fail|boot_fail"';
const NOTHING_WAITS = "Nothing waits, or no data";

const oldestWait = (by: string, ...matchers: string[]): string => max(`time() - ${of("slurm_partition_blocked_since_timestamp_seconds", ...matchers)}`, by);
const classDemand = (resource: string): string => total(of("slurm_node_class_blocked_resource", resource), "node_class");
const demand = (resource: string): Record<string, string> => ({ "{{cause}}": total(of("slurm_cluster_blocked_resource", resource), "cause") });
const partitionJobs = (...matchers: string[]): string => total(of("slurm_partition_blocked_jobs", SELECTED, ...matchers), "partition");

/** `like` becomes `node_name`, which links to the node's page. */
const needed = `label_replace(${of("slurm_node_class_needed_nodes")}, "node_name", "$1", "like", "(.+)")`;

const jobDemand = (resource: string): string => total(of("slurm_job_blocked_resource", resource), "job_id, cause");
const amongLargest = (resource: string): string => `${jobDemand(resource)} and (topk(20, ${jobDemand(CPU)}) or topk(20, ${jobDemand(GPU)}))`;

function waitsBy(scope: "size" | "qos", about: string, labels: Record<string, string>): Panel {
  const by = Object.keys(labels).join(", ");
  const part = (suffix: string, more = ""): string => inRange(of(`slurm_${scope}_job_wait_seconds_${suffix}`), by + more);
  return table({
    title: `Waits by ${labels[scope] === "QOS" ? "QOS" : scope}`,
    about: `${about} Of the jobs that started in the time range, in all partitions.`,
    unit: "s",
    labels,
    columns: {
      "Median wait": { expr: quantile(0.5, part("bucket", ", le")) },
      "95th percentile": { expr: quantile(0.95, part("bucket", ", le")) },
      Jobs: { expr: `round(${part("count")}) > 0`, unit: "short" },
    },
    empty: "None started, or no data",
  });
}

export const queue = board({
  name: "queue",
  title: "Queue",
  about: "Why work waits, for how long, and what would unblock it.",
  from: "now-24h",
  filters: [filter("partition", "Partition", of("slurm_partition_info"))],
  headline: [
    pendingJobs(),
    stat({ title: "Waiting for nodes", about: "Pending jobs that more nodes, or repaired ones, would start.", unit: "short", expr: blockedJobs(WANTS_NODES) }),
    stat({ title: "Waiting for a limit", about: "Pending jobs that an account, QOS or array limit holds back.", unit: "short", expr: blockedJobs('cause="limit"') }),
    stat({ title: "Can never start", about: "Pending jobs that their owners have to change or cancel.", unit: "short", expr: blockedJobs('cause="invalid"'), warn: [["orange", 1]] }),
    stat({ title: "Longest wait for nodes", about: "How long the oldest job that waits for nodes has been eligible.", unit: "s", expr: oldestWait(""), warn: [["orange", 86400]], empty: NOTHING_WAITS }),
    stat({
      title: "Jobs that failed",
      about: "Of the jobs that ended in the time range, those that failed, ran out of memory or lost a node.",
      unit: "percentunit",
      expr: ratio(inRange(of("slurm_job_ends_total", FAILED)), inRange(of("slurm_job_ends_total"))),
      empty: "None ended, or no data",
    }),
  ],
  rows: {
    "Why work waits": [
      graph({
        title: "Pending jobs by cause",
        about: "Capacity needs more nodes, nodes needs repairs, and limit needs a change of policy. Maintenance means that the job would not end before a maintenance reservation. Most others are the user's to resolve.",
        unit: "short",
        // Stacked lines need a value at every step, and a cause without jobs has no series of its own.
        lines: { "{{cause}}": `${total(of("slurm_cluster_blocked_jobs"), "cause")} or 0 * ${max(of("slurm_cluster_blocked_resource", CPU), "cause")}` },
        stack: true,
        colors: CAUSES,
      }),
      table({
        title: "Pending jobs by reason",
        about: "Slurm's own reasons, as squeue shows them.",
        unit: "short",
        labels: { cause: "Cause", reason: "Reason" },
        columns: { Jobs: { expr: total(of("slurm_cluster_blocked_jobs"), "cause, reason") } },
        empty: NOTHING_WAITS,
      }),
      graph({ title: "GPUs asked for, by cause", about: "What pending jobs ask for, in whole-job totals.", unit: "short", lines: demand(GPU), stack: true, colors: CAUSES, empty: NO_GPUS }),
      graph({ title: "CPUs asked for, by cause", about: "What pending jobs ask for, in whole-job totals.", unit: "short", lines: demand(CPU), stack: true, colors: CAUSES }),
    ],
    "What would unblock it": [
      table({
        title: "Nodes to add",
        about: "One plan, whose rows add up: with these copies of existing nodes, all the waiting work that new nodes can serve would start.",
        unit: "short",
        labels: { node_class: "Class", node_name: "Like" },
        columns: { Nodes: { expr: `${max(needed, "node_class, node_name")} > 0`, warn: [["orange", 1]] } },
        empty: "No nodes would help, or no data",
      }),
      graph({ title: "Nodes to add, by class", about: "A need that lasts is a case for buying nodes; a spike is not.", unit: "short", lines: { "{{node_class}}": total(of("slurm_node_class_needed_nodes"), "node_class") }, stack: true, empty: NOTHING_WAITS }),
      table({
        title: "Demand that each class could serve",
        about: "A job counts in each class that fits it, so do not add rows; no class fits `none`. With fewer new nodes than a class is short, some of its demand must wait.",
        unit: "short",
        labels: { node_class: "Class" },
        columns: {
          "Nodes short, at least": { expr: total(of("slurm_node_class_shortfall_nodes"), "node_class") },
          "CPUs asked for": { expr: classDemand(CPU) },
          "Memory asked for": { expr: classDemand('resource="memory"'), unit: "bytes" },
          "GPUs asked for": { expr: classDemand(GPU) },
        },
      }),
      table({
        title: "The largest waiting jobs",
        about: "The 20 job records that ask for the most CPUs, and the 20 that ask for the most GPUs. A job's page says what holds it.",
        unit: "short",
        labels: { job_id: "Job", cause: "Cause" },
        columns: { CPUs: { expr: amongLargest(CPU) }, GPUs: { expr: amongLargest(GPU) } },
        empty: NOTHING_WAITS,
      }),
    ],
    "Selected partitions": [
      table({
        title: "Waiting by partition",
        about: "A job in several partitions counts in each. Percentiles are of the jobs that started in the time range.",
        unit: "short",
        width: 24,
        labels: { partition: "Partition" },
        columns: {
          Pending: { expr: total(of("slurm_partition_queue_jobs", SELECTED, 'state="pending"'), "partition") },
          "For nodes": { expr: partitionJobs(WANTS_NODES) },
          "For a limit": { expr: partitionJobs('cause="limit"') },
          "For maintenance": { expr: partitionJobs('cause="maintenance"') },
          "Longest wait for nodes": { expr: oldestWait("partition", SELECTED), unit: "s", warn: [["orange", 86400]] },
          "Median wait": { expr: quantile(0.5, inRange(of("slurm_job_wait_seconds_bucket", SELECTED), "partition, le")), unit: "s" },
          "95th percentile": { expr: quantile(0.95, inRange(of("slurm_job_wait_seconds_bucket", SELECTED), "partition, le")), unit: "s" },
          "Median run": { expr: quantile(0.5, inRange(of("slurm_job_run_seconds_bucket", SELECTED), "partition, le")), unit: "s" },
        },
      }),
      graph({
        title: "95th-percentile wait",
        about: "From eligible to start, of the jobs that started in the hour before.",
        unit: "s",
        lines: { "{{partition}}": quantile(0.95, perHour(of("slurm_job_wait_seconds_bucket", SELECTED), "partition, le")) },
        empty: "None started, or no data",
      }),
      waitsBy("size", "By a job's GPUs or, if it has none, its CPUs, rounded up to a power of two.", { resource: "Resource", size: "Up to" }),
      waitsBy("qos", "By the QOS under which a job started.", { qos: "QOS" }),
      graph({ title: "Longest wait for nodes, by partition", about: "The age of the oldest job that still waits, which percentiles of started jobs do not show.", unit: "s", lines: { "{{partition}}": oldestWait("partition", SELECTED) }, empty: NOTHING_WAITS }),
      graph({ title: "Job starts per hour", about: "By the scheduler that started them, over the hour before.", unit: "short", lines: { "{{scheduler}}": perHour(of("slurm_job_starts_total", SELECTED), "scheduler") }, stack: true }),
      graph({ title: "Job ends per hour", about: "By outcome, over the hour before.", unit: "short", lines: { "{{state}}": perHour(of("slurm_job_ends_total", SELECTED), "state") }, stack: true, colors: OUTCOMES }),
    ],
    "Licences and reservations": [
      bars({
        title: "Licence tokens taken",
        about: "The share of each licence that is used or reserved.",
        unit: "percentunit",
        expr: ratio(total(of("slurm_license_tokens", 'state!="free"'), "license"), total(of("slurm_license_tokens"), "license")),
        legend: "{{license}}",
        warn: [["orange", 1]],
        empty: "No licences, or no data",
      }),
      table({
        title: "Reservations",
        about: "Jobs that would run into a reservation wait for its end. One that has begun starts in 0 s.",
        unit: "s",
        labels: { reservation: "Reservation", maintenance: "Maintenance" },
        columns: {
          "Starts in": { expr: `clamp_min(${max(of("slurm_reservation_start_timestamp_seconds"), "reservation, maintenance")} - time(), 0)` },
          "Ends in": { expr: `${max(of("slurm_reservation_end_timestamp_seconds"), "reservation, maintenance")} - time()` },
          Nodes: { expr: max(of("slurm_reservation_nodes"), "reservation, maintenance"), unit: "short" },
        },
        ascending: true,
        empty: "No reservations, or no data",
      }),
    ],
  },
});
