/* What bindgen reads: Slurm's public headers, and what they leave out. */

#include <stdint.h>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#define SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

/* libslurm exports these, but declares them only in headers that it does not install. */
extern slurm_conf_t slurm_conf;
extern void slurm_free_stats_response_msg(stats_info_response_msg_t *reply);
extern int32_t slurm_bit_set_count(bitstr_t *bits);
extern int32_t slurm_bit_set_count_range(bitstr_t *bits, int32_t start, int32_t end);
extern void slurm_xfree(void **memory);
extern char *slurm_node_state_string(uint32_t state);
extern char *slurm_job_state_string(uint32_t state);
#if SINCE(24, 5)
extern const char *slurm_job_state_reason_string(enum job_state_reason reason);
#else
extern char *slurm_job_reason_string(enum job_state_reason reason);
#endif

/* From shim.c */
int shim_redirect_stderr(int fd);
char *shim_print_topology(topo_info_response_msg_t *topology);

/*
 * bindgen skips macros built with SLURM_BIT, and a constant's type changes between releases.
 * Exported like this, each arrives as a u64 under its own name.
 */
#define EXPORT(name) static const uint64_t EXPORTED_##name = name

EXPORT(SHOW_ALL);
EXPORT(SHOW_DETAIL);
EXPORT(SHOW_LOCAL);
EXPORT(SHOW_MIXED);
EXPORT(SHOW_FUTURE);
EXPORT(STAT_COMMAND_GET);

EXPORT(NO_VAL);
EXPORT(MEM_PER_CPU);

EXPORT(SLURM_NO_CHANGE_IN_DATA);
EXPORT(SLURM_PROTOCOL_AUTHENTICATION_ERROR);
EXPORT(SLURM_PROTOCOL_VERSION_ERROR);
EXPORT(SLURM_UNEXPECTED_MSG_ERROR);
EXPORT(SLURM_PROTOCOL_INSANE_MSG_LENGTH);
EXPORT(SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR);
#if !SINCE(23, 2)
#define SLURMCTLD_COMMUNICATIONS_BACKOFF 1804
#endif
EXPORT(SLURMCTLD_COMMUNICATIONS_BACKOFF);
EXPORT(ESLURM_ACCESS_DENIED);
EXPORT(ESLURM_INVALID_JOB_ID);
EXPORT(ESLURM_IN_STANDBY_MODE);
EXPORT(ESLURM_IN_STANDBY_USE_BACKUP);

EXPORT(JOB_STATE_BASE);
EXPORT(JOB_PENDING);
EXPORT(JOB_RUNNING);
EXPORT(JOB_SUSPENDED);
EXPORT(JOB_COMPLETE);
EXPORT(JOB_CANCELLED);
EXPORT(JOB_FAILED);
EXPORT(JOB_TIMEOUT);
EXPORT(JOB_NODE_FAIL);
EXPORT(JOB_PREEMPTED);
EXPORT(JOB_BOOT_FAIL);
EXPORT(JOB_DEADLINE);
EXPORT(JOB_OOM);
EXPORT(JOB_COMPLETING);
EXPORT(JOB_CONFIGURING);
EXPORT(JOB_REVOKED);
EXPORT(JOB_NTASKS_SET);
EXPORT(JOB_SHARED_NONE);
EXPORT(JOB_SHARED_OK);
EXPORT(JOB_SHARED_USER);
EXPORT(JOB_SHARED_MCS);
#ifndef JOB_SHARED_TOPO
#define JOB_SHARED_TOPO 4
#endif
EXPORT(JOB_SHARED_TOPO);
EXPORT(JOB_POWER_UP_NODE);
EXPORT(BACKFILL_SCHED);
EXPORT(CRON_JOB);

#include "include/accounting.h"
#include "include/runs.h"
#include "include/scheduling.h"
