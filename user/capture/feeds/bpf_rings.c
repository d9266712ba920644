#include "capture/feeds/bpf_rings.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "capture/feeds/bpf_types.h"
#include "capture/host/cpus.h"
#include "capture/host/unpreempted.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* the kernel's PROC_PID_INIT_INO */

struct cpu_ring {
	struct hs_bpf_rings *rings;
	u32 cpu;
	int fd;
	u64 reported_lost;
};

struct hs_bpf_rings {
	struct hs_bpf_rings_spec spec;
	int table_fd; /* the skeleton's */
	struct ring_buffer *reader;
	u64 *lost; /* mapped */
	u32 cpu_limit;
	struct cpu_ring cpus[];
};

const struct bpf_object_open_opts *hs_bpf_prepare(void)
{
	static struct bpf_object_open_opts options = { .sz = sizeof(options) };

	if (!getenv("HWSAMP_DEBUG_BPF"))
		libbpf_set_print(NULL);
	options.btf_custom_path = hs_bpf_kernel_types();
	return &options;
}

u32 hs_bpf_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE)
		return 0;
	return status.st_ino;
}

int hs_bpf_explain(int errnum, const char *verb, struct hs_err *err)
{
	if (errnum == EPERM)
		return hs_fail(err, errnum, "run as root, or grant CAP_BPF and CAP_PERFMON",
			       "not allowed to %s BPF programs", verb);
	if (errnum == EMFILE)
		return hs_fail(err, errnum, "raise the limit with 'ulimit -n'",
			       "too many open files to %s BPF programs", verb);
	if (access(HS_KERNEL_TYPES_PATH, R_OK))
		return hs_fail(err, errnum,
			       "use a kernel built with CONFIG_DEBUG_INFO_BTF, or --source perf",
			       "cannot %s BPF programs: this kernel has no BTF", verb);
	return hs_fail(err, errnum, "use --source perf; HWSAMP_DEBUG_BPF=1 shows libbpf's log",
		       "cannot %s BPF programs: %s", verb, g_strerror(errnum));
}

static int on_record(void *context, void *record, G_GNUC_UNUSED size_t size)
{
	const struct cpu_ring *ring = context;

	ring->rings->spec.consume(ring->rings->spec.context, record, ring->cpu);
	return 0;
}

static int create_ring(struct hs_bpf_rings *rings, struct cpu_ring *ring)
{
	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, NULL, 0, 0, rings->spec.ring_bytes, NULL);
	if (ring->fd < 0)
		return ring->fd;
	hs_sink_watch(rings->spec.sink, ring->fd);
	if (rings->reader)
		return ring_buffer__add(rings->reader, ring->fd, on_record, ring);
	rings->reader = ring_buffer__new(ring->fd, on_record, ring, NULL);
	return rings->reader ? 0 : -errno;
}

/*
 * In one batch, because the kernel waits for an RCU grace period after each update. Before Linux
 * 5.19, a map of maps takes no batches.
 */
static int enter_rings(int table_fd, const int *cpus, const int *fds, u32 count)
{
	int ret = 0;

	if (!bpf_map_update_batch(table_fd, cpus, fds, &(u32){ count }, NULL))
		return 0;
	for (u32 i = 0; !ret && i < count; i++)
		ret = bpf_map_update_elem(table_fd, &cpus[i], &fds[i], BPF_ANY);
	return ret;
}

static int add_cpus(struct hs_bpf_rings *rings, const int *cpus, u32 count, struct hs_err *err)
{
	g_autofree int *fds = g_new(int, count);
	int ret = 0;

	for (u32 i = 0; !ret && i < count; i++) {
		ret = create_ring(rings, &rings->cpus[cpus[i]]);
		fds[i] = rings->cpus[cpus[i]].fd;
	}
	bool was_raised = hs_unpreempted_begin();

	ret = ret ?: enter_rings(rings->table_fd, cpus, fds, count);
	hs_unpreempted_end(was_raised);
	return ret ? hs_bpf_explain(-ret, "make rings for", err) : 0;
}

int hs_bpf_rings_add_cpu(struct hs_bpf_rings *rings, int cpu, struct hs_err *err)
{
	return (u32)cpu < rings->cpu_limit && rings->cpus[cpu].fd < 0
		       ? add_cpus(rings, &cpu, 1, err)
		       : 0;
}

static struct hs_bpf_rings *allocate(const struct hs_bpf_rings_spec *spec)
{
	u32 cpu_limit = hs_cpus_limit();
	struct hs_bpf_rings *rings = g_malloc0(sizeof(*rings) + cpu_limit * sizeof(rings->cpus[0]));

	rings->spec = *spec;
	rings->cpu_limit = cpu_limit;
	rings->lost = MAP_FAILED;
	for (u32 cpu = 0; cpu < cpu_limit; cpu++)
		rings->cpus[cpu] = (struct cpu_ring){ .rings = rings, .cpu = cpu, .fd = -1 };
	return rings;
}

int hs_bpf_rings_open(struct bpf_object_skeleton *skeleton, const struct hs_bpf_rings_spec *spec,
		      struct hs_bpf_rings **out, struct hs_err *err)
{
	hs_auto(hs_bpf_rings) struct hs_bpf_rings *rings = allocate(spec);
	struct bpf_map *table = bpf_object__find_map_by_name(*skeleton->obj, "rings");
	struct bpf_map *lost = bpf_object__find_map_by_name(*skeleton->obj, "lost");
	g_autoptr(GArray) online = hs_cpus_read("online");

	bpf_map__set_max_entries(table, rings->cpu_limit);
	bpf_map__set_max_entries(lost, rings->cpu_limit);
	int ret = bpf_object__load_skeleton(skeleton);

	if (ret)
		return hs_bpf_explain(-ret, "load", err);
	rings->table_fd = bpf_map__fd(table);
	rings->lost = mmap(NULL, rings->cpu_limit * sizeof(u64), PROT_READ, MAP_SHARED,
			   bpf_map__fd(lost), 0);
	if (rings->lost == MAP_FAILED)
		return hs_bpf_explain(errno, "map the memory of", err);
	ret = add_cpus(rings, (const int *)online->data, online->len, err);
	if (!ret)
		*out = g_steal_pointer(&rings);
	return ret;
}

void hs_bpf_rings_close(struct hs_bpf_rings *rings)
{
	if (!rings)
		return;
	ring_buffer__free(rings->reader);
	for (u32 cpu = 0; cpu < rings->cpu_limit; cpu++)
		hs_close_fd(&rings->cpus[cpu].fd);
	if (rings->lost != MAP_FAILED)
		munmap(rings->lost, rings->cpu_limit * sizeof(u64));
	g_free(rings);
}

void hs_bpf_rings_drain(struct hs_bpf_rings *rings)
{
	ring_buffer__consume(rings->reader);
	for (u32 cpu = 0; cpu < rings->cpu_limit; cpu++)
		hs_sink_report_loss(rings->spec.sink, rings->spec.loss_kind, cpu,
				    __atomic_load_n(&rings->lost[cpu], __ATOMIC_RELAXED),
				    &rings->cpus[cpu].reported_lost);
}

int hs_bpf_follow(struct bpf_map *followed, const GArray *ids)
{
	bool was_raised = hs_unpreempted_begin();
	int ret = 0;

	for (u32 i = 0; !ret && i < ids->len; i++)
		ret = bpf_map_update_elem(bpf_map__fd(followed), &g_array_index(ids, int, i),
					  &(bool){ true }, BPF_ANY);
	hs_unpreempted_end(was_raised);
	return ret;
}

static void close_link(void *link)
{
	close(GPOINTER_TO_INT(link));
}

GHashTable *hs_bpf_links_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, close_link);
}

/* A link holds its event open. That of a closed event goes when the number is used again. */
int hs_bpf_link_event(GHashTable *links, const struct bpf_program *program, int fd, u64 cookie,
		      struct hs_err *err)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link = bpf_link_create(bpf_program__fd(program), fd, BPF_PERF_EVENT, &options);

	if (link < 0)
		return hs_bpf_explain(-link, "attach", err);
	g_hash_table_insert(links, GINT_TO_POINTER(fd), GINT_TO_POINTER(link));
	return 0;
}
