/*
 * The benchmark's own client of libslurm. It takes commands on standard input, and answers each
 * with a line:
 *
 *   floor                 load and free nodes, partitions, jobs and statistics
 *   run FIRST COUNT       start a job on each of these nodes
 *   ordinary FIRST COUNT  submit held jobs of a few thousand shapes
 *   hosts FIRST COUNT     the same, each asking for any of 160 hosts' features
 *   memory FIRST COUNT    the same, each with its own --mem
 *   unique FIRST COUNT    the same, with all that a user can make unique
 *   arrays FIRST COUNT    make as many waiting records from arrays, which is many times faster
 *   release FIRST COUNT   release these jobs
 *   hold FIRST COUNT      hold them again
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Exported, but in no public header. */
extern void slurm_free_stats_response_msg(stats_info_response_msg_t *msg);

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
#define GRES "gres/"
#else
#define GRES "gres:"
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define JOB_ID step_id.job_id
#else
#define JOB_ID job_id
#endif

/* As in cluster.rs and site.rs. */
enum { NODES = 5000, GPU_NODES = 1000, BIG_NODES = 500, PARTITION = 600, RACK = 100, CPUS = 64 };
enum { USERS = 2000, ACCOUNTS = 200, FIRST_UID = 40000, ARRAY_TASKS = 25 };

static void check(int status, const char *call)
{
	if (status) {
		slurm_perror(call);
		exit(1);
	}
}

static void floor_round(void)
{
	node_info_msg_t *nodes;
	check(slurm_load_node(0, &nodes, SHOW_ALL | SHOW_DETAIL), "slurm_load_node");
	slurm_free_node_info_msg(nodes);

	partition_info_msg_t *partitions;
	check(slurm_load_partitions(0, &partitions, SHOW_ALL), "slurm_load_partitions");
	slurm_free_partition_info_msg(partitions);

	job_info_msg_t *jobs;
	check(slurm_load_jobs(0, &jobs, SHOW_ALL), "slurm_load_jobs");
	slurm_free_job_info_msg(jobs);

	stats_info_request_msg_t request = { .command_id = STAT_COMMAND_GET };
	stats_info_response_msg_t *statistics;
	check(slurm_get_statistics(&statistics, &request), "slurm_get_statistics");
	slurm_free_stats_response_msg(statistics);
}

#define PICK(...) ((char *[]){ __VA_ARGS__ })[rand() % (sizeof((char *[]){ __VA_ARGS__ }) / sizeof(char *))]

static void describe(job_desc_msg_t *job, int number)
{
	static char name[32], account[16], folder[48], output[80];
	int user = rand() % USERS;
	slurm_init_job_desc_msg(job);
	snprintf(name, sizeof name, "experiment-%d", number);
	snprintf(account, sizeof account, "project%d", user % ACCOUNTS);
	snprintf(folder, sizeof folder, "/scratch/%s/run%d", account, number / 100);
	snprintf(output, sizeof output, "%s/slurm-%%j.out", folder);
	job->name = name;
	job->account = account;
	job->work_dir = folder;
	job->std_out = output;
	job->user_id = job->group_id = FIRST_UID + user;
	job->time_limit = 1440 * (1 + rand() % 3);
	job->min_nodes = job->max_nodes = job->num_tasks = 1;
	job->bitflags |= JOB_NTASKS_SET | JOB_CPUS_SET;
}

static void run(int node)
{
	job_desc_msg_t job;
	resource_allocation_response_msg_t *granted;
	char name[16], rack[16], partition[16];
	describe(&job, node);
	snprintf(name, sizeof name, "n%04d", node);
	job.req_nodes = name;
	/* Without this, Slurm would weigh every node of the partition. */
	snprintf(rack, sizeof rack, "rack%d", (node - 1) / RACK);
	job.features = rack;
	job.immediate = 1;
	job.min_cpus = job.pn_min_cpus = job.cpus_per_task = CPUS - rand() % 2;
	job.pn_min_memory = 32000 * (1 + rand() % 7);
	snprintf(partition, sizeof partition, "cpu%d", (node - GPU_NODES - 1) / PARTITION);
	job.partition = node <= GPU_NODES ? "gpu" : node > NODES - BIG_NODES ? "bigmem" : partition;
	if (node <= GPU_NODES)
		job.tres_per_node = PICK(GRES "gpu:8", GRES "gpu:8", GRES "gpu:4", GRES "gpu:1");
	/* Slurm 26.05 gives an allocation to whoever asks, even if root asks for somebody else. */
	check(setegid(job.group_id) || seteuid(job.user_id), "becoming the job's user");
	check(slurm_allocate_resources(&job, &granted), "slurm_allocate_resources");
	check(seteuid(0) || setegid(0), "becoming root again");
	slurm_free_resource_allocation_response_msg(granted);
}

static void set_priority(const char *ids, uint32_t priority)
{
	job_desc_msg_t job;
	job_array_resp_msg_t *outcome = NULL;
	slurm_init_job_desc_msg(&job);
	job.job_id_str = (char *) ids;
	job.priority = priority;
	/* The benchmark may have cancelled it. */
	if (slurm_update_job2(&job, &outcome) && errno != ESLURM_JOB_FINISHED && errno != ESLURM_INVALID_JOB_ID)
		check(1, "slurm_update_job2");
	slurm_free_job_array_resp(outcome);
}

static void ask_as_usual(job_desc_msg_t *job)
{
	job->min_nodes = job->max_nodes = job->num_tasks = rand() % 4 ? 1 : 2 << rand() % 4;
	job->pn_min_cpus = job->cpus_per_task = 2 << rand() % 6;
	job->min_cpus = job->num_tasks * job->cpus_per_task;
	job->pn_min_memory = 4000 << rand() % 6;
	if (rand() % 5 == 0) {
		job->partition = PICK("gpu", "gpu,all");
		job->tres_per_node = PICK(GRES "gpu:1", GRES "gpu:8", GRES "gpu:a100:4", GRES "gpu:h100:2");
		job->features = PICK(NULL, NULL, "nvlink");
	} else if (rand() % 2) {
		job->partition = PICK("cpu0", "cpu1", "cpu2", "cpu3", "cpu4", "cpu5", "cpu0,cpu5");
		job->features = PICK(NULL, NULL, "ib", "intel|amd");
	} else {
		job->partition = PICK("all", "all", "bigmem", "cpu5,bigmem");
		job->features = PICK(NULL, NULL, "amd", "amd&ib", "intel|amd", "[hall1|hall2]");
	}
	int kind = rand() % 10;
	if (kind == 0)
		job->begin_time = time(NULL) + 7 * 86400;
	if (kind == 1)
		job->dependency = "afterok:1";
}

static void ask_for_hosts(job_desc_msg_t *job, int count)
{
	static char features[2048];
	int length = 0;
	for (int index = 0; index < count; index++)
		length += sprintf(features + length, "%sh%d", index ? "|" : "", 1 + rand() % NODES);
	job->features = features;
}

static void ask_for_all_its_own(job_desc_msg_t *job, int number)
{
	static char account[16], excluded[16];
	snprintf(account, sizeof account, "own%d", number);
	snprintf(excluded, sizeof excluded, "n%04d", 1 + rand() % NODES);
	job->account = account;
	job->exc_nodes = excluded;
	job->min_cpus = job->pn_min_cpus = job->cpus_per_task = 2 + rand() % (CPUS - 1);
	job->pn_min_memory = 1000 + 4 * number;
	job->time_limit = 1 + number;
	ask_for_hosts(job, 4);
}

static void submit(const char *kind, int number, int tasks)
{
	char indexes[32];
	job_desc_msg_t job;
	submit_response_msg_t *accepted;
	describe(&job, number);
	job.script = "#!/bin/sh\n";
	job.environment = (char *[]){ "HOME=/", NULL };
	job.env_size = 1;
	snprintf(indexes, sizeof indexes, "1-%d", tasks);
	job.array_inx = tasks > 1 ? indexes : NULL;
	job.min_cpus = job.pn_min_cpus = job.cpus_per_task = 8;
	job.pn_min_memory = 16000;
	if (!strcmp(kind, "hosts"))
		ask_for_hosts(&job, 160);
	else if (!strcmp(kind, "memory"))
		job.pn_min_memory = 2000 + 13 * number;
	else if (!strcmp(kind, "unique"))
		ask_for_all_its_own(&job, number);
	else
		ask_as_usual(&job);
	/* Slurm tries a new job against every node unless it is held. */
	job.priority = 0;
	check(slurm_submit_batch_job(&job, &accepted), "slurm_submit_batch_job");
	if (tasks > 1) {
		/* Changing all tasks but one gives each a record of its own. */
		snprintf(indexes, sizeof indexes, "%u_[2-%d]", accepted->JOB_ID, tasks);
		set_priority(indexes, INFINITE);
	}
	slurm_free_submit_response_response_msg(accepted);
}

int main(void)
{
	char line[64], command[16], id[16];
	slurm_init(NULL);
	while (fgets(line, sizeof line, stdin)) {
		int first = 0, count = 0;
		if (sscanf(line, "%15s %d %d", command, &first, &count) < 1)
			return 2;
		srand(first);
		if (!strcmp(command, "floor"))
			floor_round();
		int tasks = strcmp(command, "arrays") ? 1 : ARRAY_TASKS;
		for (int number = first; number < first + count; number += tasks) {
			snprintf(id, sizeof id, "%d", number);
			if (!strcmp(command, "run"))
				run(number);
			else if (!strcmp(command, "release"))
				set_priority(id, INFINITE);
			else if (!strcmp(command, "hold"))
				set_priority(id, 0);
			else
				submit(command, number, tasks);
		}
		puts("done");
		fflush(stdout);
	}
	return 0;
}
