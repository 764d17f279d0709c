/* The few things that Rust cannot do by itself. */

#include <stdio.h>

#include "wrapper.h"

/* Rust has no long double. */
double shim_usage_raw(const slurmdb_assoc_usage_t *usage)
{
	return (double) usage->usage_raw;
}

double shim_usage_effective(const slurmdb_assoc_usage_t *usage)
{
	return (double) usage->usage_efctv;
}

double shim_long_double_at(const void *array, uint32_t index)
{
	return (double) ((const long double *) array)[index];
}

/*
 * Points C's stderr stream, where libslurm logs, at fd. Descriptor 2 stays as it is.
 * glibc documents stderr as a variable that a program may set.
 */
int shim_redirect_stderr(int fd)
{
	FILE *stream = fdopen(fd, "a");

	if (!stream)
		return -1;
	setvbuf(stream, NULL, _IONBF, 0);
	stderr = stream;
	return 0;
}

/* What `scontrol show topology` prints, or NULL. The caller frees it. */
char *shim_print_topology(topo_info_response_msg_t *topology)
{
	char *text = NULL;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	if (!stream)
		return NULL;
#if SINCE(25, 5)
	slurm_print_topo_info_msg(stream, topology, NULL, NULL, 1);
#elif SINCE(23, 11)
	slurm_print_topo_info_msg(stream, topology, NULL, 1);
#else
	slurm_print_topo_info_msg(stream, topology, 1);
#endif
	fclose(stream);
	return text;
}
