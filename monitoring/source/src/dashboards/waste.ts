import { board } from "../board.js";
import { CAPACITY, OUTCOMES } from "../colors.js";
import { CPU, GPU, NO_GPUS } from "../figures.js";
import { bars, graph, type Panel, stat, table } from "../panels.js";
import { hoursInRange, inRange, inRangeFromBirth, max, of, perHour, ratio, sum, total } from "../promql.js";

const NO_DCGM = "Needs dcgm-exporter and the recording rules";
const NO_EFFICIENCY = "Needs --collector.efficiency, and jobs that ended";
const NO_POWER = "Needs an AcctGatherEnergyType";
const NO_LOSSES = "Nothing lost, or no data";

const gpus = (state: string): string => total(of("slurm_cluster_capacity", GPU, `state="${state}"`));
const counterHours = (counter: string, by = ""): string => `${inRange(counter, by)} / 3600`;
const lost = (scope: string): string => of(`slurm_${scope}_lost_resource_seconds_total`, GPU);

const measuredGpus = (by = ""): string => sum(of("cluster_account_user:slurm_gpus_measured:count"), by);
const busyGpus = (by = ""): string => sum(of("cluster_account_user:slurm_gpus_busy:sum"), by);
const idleGpus = (by = ""): string => `${measuredGpus(by)} - ${busyGpus(by)}`;
const gpuUse = of("cluster_job_node_gpu:slurm_gpu_utilization:ratio");
const idleShareOfHeldGpus = `1 - avg_over_time(${gpuUse}[1h]) and ${gpuUse}`;

const gpuSecondsIn = (state: string): string => `increase(${of("slurm_node_gpu_seconds_total", state)}[$__range])`;
const gpuSecondsOut = `${gpuSecondsIn('state_base="DOWN"')} or ${gpuSecondsIn('state_is_drain="true"')}`;

const endedUse = (scope: string, resource: string): string => inRange(of(`slurm_${scope}_ended_used_seconds_total`, resource), scope);
const endedAllocation = (scope: string, resource: string): string => inRange(of(`slurm_${scope}_ended_allocated_seconds_total`, resource), scope);
const efficiency = (scope: string, resource: string): string => ratio(endedUse(scope, resource), endedAllocation(scope, resource));

const cpusOnNode = (part: string): string => max(of(`slurm_node_resource_${part}`, CPU), "node_name");
const drainedNodes = `topk by (node_name) (1, ${of("slurm_node_info", 'state_is_drain="true"', 'state_is_power_down=""', 'state_is_power_drain=""', 'state_is_powering_down=""')})`;

const watts = max(of("slurm_node_power_watts"), "node_name");
const idleNodes = of("slurm_node_info", 'state_base="IDLE"');

function gpuHours(title: string, about: string, expr: string, empty = NO_GPUS): Panel {
  return stat({ title: `GPU hours ${title}`, about, unit: "suffix: h", expr, empty });
}

/** Ordered by the hours wasted, because a tiny job with a poor ratio costs nothing. */
function leastEfficient(scope: string, heading: string): Panel {
  return table({
    title: `Least efficient ${scope}s`,
    about: "What the jobs that ended in the time range used of the CPUs and memory that they held. Memory counts at its peak.",
    unit: "percentunit",
    labels: { [scope]: heading },
    columns: {
      "CPU hours held but idle": { expr: `clamp_min(${endedAllocation(scope, CPU)} - ${endedUse(scope, CPU)}, 0) / 3600`, unit: "suffix: h" },
      "CPUs used": { expr: efficiency(scope, CPU) },
      "Memory used": { expr: efficiency(scope, 'resource="memory"') },
    },
    unlinked: true,
    empty: NO_EFFICIENCY,
  });
}

function reserved(resource: string, state: string): { expr: string } {
  const amount = total(of("slurm_reservation_resource", resource, `state="${state}"`), "reservation");
  return { expr: `${amount} unless on (reservation) ${of("slurm_reservation_nodes", 'maintenance="true"')}` };
}

function energy(nodes: string): { expr: string } {
  const classes = `topk by (node_name) (1, ${nodes})`;
  return { expr: `${hoursInRange(sum(`${watts} * on (node_name) group_left (node_class) ${classes}`, "node_class"))} / 1000` };
}

export const waste = board({
  name: "waste",
  title: "Waste",
  about: "What came of the hardware's time, who left it idle, and what failures cost.",
  from: "now-7d",
  headline: [
    gpuHours("used", "Held by jobs in the time range. This includes the next two figures.", counterHours(of("slurm_partition_resource_seconds_total", GPU))),
    gpuHours("held but idle", "A job held the GPU and did not compute on it. An hour at 25% utilisation counts as 0.75 hours.", hoursInRange(idleGpus()), NO_DCGM),
    gpuHours("lost", "Held by runs that failed, ran out of time or memory, lost a node, or were preempted or requeued. A whole run counts when it ends, even if it saved its work.", counterHours(lost("partition"))),
    gpuHours("idle and free", "Working GPUs that a job could have had, and none took.", hoursInRange(gpus("available"))),
    gpuHours("stranded", "Free GPUs that no job could reach, mostly because other jobs held all the CPUs or memory of their node.", hoursInRange(gpus("stranded"))),
    gpuHours("unavailable", "GPUs that were out of service: failed, in maintenance, or in no open partition.", hoursInRange(gpus("unavailable"))),
  ],
  rows: {
    "Over time": [
      graph({ title: "What the GPUs were doing", about: "The bands add up to all GPUs. Allocated means that a job held them.", unit: "short", width: 8, lines: { "{{state}}": total(of("slurm_cluster_capacity", GPU), "state") }, stack: true, colors: CAPACITY, empty: NO_GPUS }),
      graph({
        title: "What jobs did with their GPUs",
        about: "Two GPUs at 50% utilisation count as one busy and one idle. GPUs that dcgm-exporter does not measure, or that cannot be told apart, are left out.",
        unit: "short",
        width: 8,
        lines: { busy: busyGpus(), idle: idleGpus() },
        stack: true,
        colors: { busy: "blue", idle: "orange" },
        empty: NO_DCGM,
      }),
      graph({ title: "GPU hours lost, by cause", about: "Of the runs that ended in the hour before. Other is a requeue whose cause Slurm does not keep.", unit: "suffix: h", width: 8, lines: { "{{cause}}": `${perHour(lost("partition"), "cause")} / 3600` }, stack: true, colors: OUTCOMES, empty: NO_GPUS }),
    ],
    "By account and user": [
      table({
        title: "GPU hours by account",
        about: "In the time range, without sub-accounts. Free, stranded and unavailable GPUs belong to no account. For billing, use sreport.",
        unit: "suffix: h",
        labels: { account: "Account" },
        columns: {
          Used: { expr: `${counterHours(of("slurm_account_resource_seconds_total", GPU), "account")} > 0` },
          "Held but idle": { expr: hoursInRange(idleGpus("account")) },
          Lost: { expr: `${counterHours(lost("account"), "account")} > 0` },
          "GPU utilisation": { expr: ratio(hoursInRange(busyGpus("account")), hoursInRange(measuredGpus("account"))), unit: "percentunit" },
        },
        empty: NO_GPUS,
      }),
      bars({ title: "GPU hours held but idle, by user", about: "The 15 users who left the most GPU time unused in the time range.", unit: "suffix: h", expr: `topk(15, ${hoursInRange(idleGpus("user"))} > 0)`, legend: "{{user}}", empty: NO_DCGM }),
      leastEfficient("account", "Account"),
      leastEfficient("user", "User"),
    ],
    "Idle now": [
      table({
        title: "Jobs with idle GPUs",
        about: "The 20 running jobs that left the most GPUs idle, on average over the last hour.",
        unit: "short",
        labels: { job_id: "Job", user: "User", account: "Account" },
        columns: { "Idle GPUs": { expr: `topk(20, ${sum(idleShareOfHeldGpus, "job_id, user, account")} > 0)` } },
        empty: NO_DCGM,
      }),
      table({
        title: "Reservations in force",
        about: "What is set aside and stands idle. Maintenance reservations are left out.",
        unit: "short",
        labels: { reservation: "Reservation" },
        columns: { "Idle CPUs": reserved(CPU, "idle"), "CPUs in use": reserved(CPU, "allocated"), "Idle GPUs": reserved(GPU, "idle"), "GPUs in use": reserved(GPU, "allocated") },
        empty: "No reservations, or no data",
      }),
    ],
    "The worst nodes": [
      bars({ title: "Failed jobs by node", about: "The 15 nodes on which the most runs failed in the time range. A busy node also meets more broken jobs.", unit: "short", width: 8, expr: `topk(15, ${inRangeFromBirth(of("slurm_node_job_failures_total"), "node_name")} > 0)`, legend: "{{node_name}}", empty: NO_LOSSES }),
      bars({
        title: "GPU hours down or drained, by node",
        about: "The 15 nodes that were down, drained or draining for the most GPU time.",
        unit: "suffix: h",
        width: 8,
        expr: `topk(15, ${sum(gpuSecondsOut, "node_name")} / 3600 > 0)`,
        legend: "{{node_name}}",
        empty: NO_LOSSES,
      }),
      bars({ title: "Runs interrupted", about: "Runs that were killed or requeued in the time range, by cause.", unit: "short", width: 8, expr: `round(${inRange(of("slurm_job_interruptions_total"), "cause")})`, legend: "{{cause}}", colors: OUTCOMES }),
      bars({
        title: "CPU hours lost to drains, by reason",
        about: "CPUs that stood empty on drained and draining nodes in the time range; the top 15. Power saving is left out.",
        unit: "suffix: h",
        width: 24,
        expr: `topk(15, ${hoursInRange(sum(`(${cpusOnNode("capacity")} - ${cpusOnNode("allocated")}) * on (node_name) group_left (reason) ${drainedNodes}`, "reason"))} > 0)`,
        legend: "{{reason}}",
        empty: NO_LOSSES,
      }),
    ],
    Power: [
      graph({ title: "Power drawn", about: "Of the nodes that report it to Slurm.", unit: "watt", lines: { "all nodes": sum(watts), "nodes without a job": sum(`${watts} and on (node_name) ${idleNodes}`) }, empty: NO_POWER }),
      table({
        title: "Energy by node class",
        about: "In the time range. Power saving can spare what nodes without a job draw.",
        unit: "suffix: kWh",
        labels: { node_class: "Class" },
        columns: { Energy: energy(of("slurm_node_info")), "While without a job": energy(idleNodes) },
        empty: NO_POWER,
      }),
    ],
  },
});
