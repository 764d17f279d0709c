/* Ended runs, as slurmdbd keeps them, and the detail of one job. */

/* An item of what slurmdb_config_get returns before 26.05: read_config.h's config_key_pair_t. */
typedef struct {
	char *name;
	char *value;
} slurmdb_setting_t;

EXPORT(JOB_REQUEUE);
EXPORT(JOB_RESIZING);

EXPORT(JOBCOND_FLAG_DUP);
EXPORT(JOBCOND_FLAG_NO_STEP);
EXPORT(JOBCOND_FLAG_NO_TRUNC);
EXPORT(JOBCOND_FLAG_NO_WHOLE_HETJOB);
EXPORT(SLURMDB_JOB_FLAG_NOTSET);
