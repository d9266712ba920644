#include "regions/programs/engine.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/file.h"
#include "tracee/isolation/scratch.h"

__asm__(".pushsection .rodata\n"
	"engine_start: .incbin \"hwsamp-engine\"\n"
	"engine_end:\n"
	".popsection");
extern const u8 engine_start[] G_GNUC_INTERNAL, engine_end[] G_GNUC_INTERNAL;

void hs_engine_job_init(struct hs_engine_job *job)
{
	*job = (struct hs_engine_job){
		.header = { .log_fd = -1, .memory_fd = -1 },
		.addresses = g_array_new(false, false, sizeof(struct engine_address)),
		.stops = g_array_new(false, false, sizeof(struct engine_stop)),
		.files = g_array_new(false, false, sizeof(int)),
	};
}

void hs_engine_job_release(struct hs_engine_job *job)
{
	g_array_unref(job->addresses);
	g_array_unref(job->stops);
	g_array_unref(job->files);
}

u32 hs_engine_site(struct hs_engine_job *job, const u64 *addresses, size_t count)
{
	for (u32 i = 0; i < job->addresses->len; i++)
		if (g_array_index(job->addresses, struct engine_address, i).address == *addresses)
			return g_array_index(job->addresses, struct engine_address, i).site;
	for (size_t i = 0; i < count; i++)
		g_array_append_vals(job->addresses,
				    &(struct engine_address){ addresses[i], job->sites, 0 }, 1);
	return job->sites++;
}

static void limit_child(void *cpu_seconds)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	setrlimit(RLIMIT_CPU, &(struct rlimit){ *(u64 *)cpu_seconds, *(u64 *)cpu_seconds });
}

int hs_run_quietly(char *const *argv, const char *variable, const GArray *files, u64 cpu_seconds)
{
	const int *fds = files ? (const int *)files->data : NULL;
	g_autoptr(GError) error = NULL;
	int pid, status;

	/* Another thread's child holds our descriptors until its exec, so a new file may be busy.
	 */
	while (!g_spawn_async_with_pipes_and_fds(
		NULL, (const char *const *)argv, (const char *[]){ variable, NULL },
		G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
		limit_child, &cpu_seconds, -1, -1, -1, fds, fds, files ? files->len : 0, &pid, NULL,
		NULL, NULL, &error)) {
		errno = error->code == G_SPAWN_ERROR_ACCES ? EACCES : ENOEXEC;
		if (error->code != G_SPAWN_ERROR_TXTBUSY)
			return -1;
		g_clear_error(&error);
	}
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return -1;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Read-only, because a file that is open for writing cannot be executed. */
static void *unpack_engine(G_GNUC_UNUSED void *nothing)
{
	hs_auto_fd int file = memfd_create("hwsamp-engine", MFD_CLOEXEC);
	bool is_written =
		!hs_write_all(file, engine_start, (uintptr_t)engine_end - (uintptr_t)engine_start);

	return GINT_TO_POINTER(is_written ? hs_reopen(file, 0) : -1);
}

HS_DEFINE_ORDER(by_address, struct engine_address, HS_COMPARE(a->address, b->address))

HS_DEFINE_ORDER(by_site_and_count, struct engine_stop, HS_COMPARE(a->site, b->site) ?: HS_COMPARE(a->count, b->count) ?: HS_COMPARE(a->role, b->role))

static bool write_job(struct hs_engine_job *job, int fd)
{
	g_array_sort(job->addresses, by_address);
	g_array_sort(job->stops, by_site_and_count);
	job->header.address_count = job->addresses->len;
	job->header.stop_count = job->stops->len;
	return !hs_write_all(fd, &job->header, sizeof(job->header)) &&
	       !hs_write_all(fd, job->addresses->data,
			     job->addresses->len * sizeof(struct engine_address)) &&
	       !hs_write_all(fd, job->stops->data, job->stops->len * sizeof(struct engine_stop)) &&
	       !lseek(fd, 0, SEEK_SET);
}

int hs_engine_run(struct hs_engine_job *job, const char *program, GBytes **report, int *status,
		  struct hs_err *err)
{
	static GOnce unpacked = G_ONCE_INIT;
	int engine = GPOINTER_TO_INT(g_once(&unpacked, unpack_engine, NULL));
	hs_auto_fd int job_fd = hs_scratch_file(), report_fd = hs_scratch_file();
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", engine);
	g_autofree char *job_option = g_strdup_printf("--job=%d", job_fd);
	g_autofree char *threads = g_strdup_printf("--max-threads=%u", job->more_threads + 2);
	const char *argv[] = { path,	"--tool=hwsamp", "--command-line-only=yes",
			       "-q",	"--vgdb=no",	 "--fair-sched=yes",
			       threads, job_option,	 program,
			       NULL };

	job->header.report_fd = report_fd;
	if (engine < 0 || report_fd < 0 || !write_job(job, job_fd))
		return hs_fail_errno(err, HS_SCRATCH_REMEDY, "cannot write in %s", g_get_tmp_dir());
	g_array_append_vals(job->files, (int[]){ engine, job_fd, report_fd }, 3);
	*status =
		hs_run_quietly((char **)argv, "VALGRIND_LAUNCHER=/", job->files, job->cpu_seconds);
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(report_fd, false, NULL);

	*report = file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
	return *status < 0 ? hs_fail_errno(err, NULL, "cannot start the engine") : 0;
}

bool hs_engine_next_record(struct hs_cursor *records, struct engine_record *record,
			   const u8 **payload)
{
	const void *head = hs_cursor_bytes(records, sizeof(*record));

	if (!head)
		return false;
	memcpy(record, head, sizeof(*record));
	*payload = hs_cursor_bytes(records, record->size);
	return *payload;
}
