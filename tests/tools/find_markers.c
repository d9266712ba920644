/*
 * Runs a command natively, and says when it met each marker. usage: find_markers LIST COMMAND...
 * LIST has lines of "0xADDRESS COUNT FILE". For each, this prints the number of the slice that held
 * the marker, "never", or "skipped" if it cannot be counted together with the others.
 */
#include <fcntl.h>

#include "tracee/markers/places.h"
#include "tracee/markers/tracer.h"

#define SLICE_NS 30000
#define MOST_THREADS 64

struct marker {
	u64 address, count, slice;
	const char *path; /* interned */
	int counter; /* -1 if it has none */
};

struct search {
	GArray *markers; /* in the order given */
	struct hs_counter_plan plan;
	GSList *ahead[HS_MAX_COUNTERS]; /* each counter's markers to come, by count */
	u64 totals[HS_MAX_COUNTERS], slices;
};

static void die(const char *cause)
{
	fprintf(stderr, "find_markers: %s\n", cause);
	exit(1);
}

static GArray *read_markers(const char *list)
{
	GArray *markers = g_array_new(false, false, sizeof(struct marker));
	struct marker marker = { .counter = -1 };
	FILE *file = fopen(list, "re");
	char path[4096];

	if (!file)
		die("cannot read the list");
	while (fscanf(file, "%" SCNx64 " %" SCNu64 " %4095[^\n]", &marker.address, &marker.count,
		      path) == 3) {
		marker.path = g_intern_string(path);
		g_array_append_val(markers, marker);
	}
	fclose(file);
	return markers;
}

#define for_each_marker(search, at)                                           \
	for (struct marker * (at) = (struct marker *)(search)->markers->data; \
	     (at) < (struct marker *)(search)->markers->data + (search)->markers->len; (at)++)

static int by_count(const void *left, const void *right)
{
	return HS_COMPARE(((const struct marker *)left)->count,
			  ((const struct marker *)right)->count);
}

static void add_counter(struct search *search, const char *path, const struct hs_place *place)
{
	struct hs_counter_plan *plan = &search->plan;

	for_each_marker(search, at)
		if (at->path == path && at->address == place->address) {
			at->counter = plan->count;
			search->ahead[plan->count] =
				g_slist_insert_sorted(search->ahead[plan->count], at, by_count);
		}
	if (!search->ahead[plan->count])
		return;
	plan->patch_sizes[plan->count] = place->size;
	plan->counters[plan->count++] =
		(struct hs_counter){ .address = place->address, .binary = plan->binaries->len };
}

static void add_file(struct search *search, const char *path)
{
	struct hs_u64map addresses = {};
	struct hs_binary *binary;
	struct hs_err err;

	if (hs_binary_open("", path, &binary, &err))
		die(err.cause);
	for_each_marker(search, at)
		if (at->path == path)
			*hs_u64map_at(&addresses, at->address) =
				UINT16_MAX; /* too busy to leave out */
	g_autofree struct hs_pair *samples = hs_u64map_by_key(&addresses);
	g_autoptr(GArray) places = hs_places_find(binary, samples, addresses.count);

	for (u32 i = 0; i < places->len && search->plan.count < HS_MAX_COUNTERS; i++)
		add_counter(search, path, &g_array_index(places, struct hs_place, i));
	g_ptr_array_add(search->plan.binaries, binary);
	hs_u64map_release(&addresses);
}

static void take_slice(void *context, const struct hs_slice *slice)
{
	struct search *search = context;

	search->slices++;
	for (const struct hs_hits *hit = slice->hits; hit < slice->hits + slice->hit_count; hit++) {
		GSList **ahead = &search->ahead[hit->counter];
		u64 total = search->totals[hit->counter] += hit->count;

		while (*ahead && ((struct marker *)(*ahead)->data)->count <= total) {
			((struct marker *)(*ahead)->data)->slice = search->slices;
			*ahead = g_slist_delete_link(*ahead, *ahead);
		}
	}
}

static int silence(G_GNUC_UNUSED void *context)
{
	return dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO) < 0 ? -1 : 0;
}

static void run(struct search *search, char **command)
{
	g_autofree char *executable = realpath(command[0], NULL);
	struct hs_process_start start = {};
	struct hs_count_request request = { .process = { .executable = executable },
					    .plan = &search->plan,
					    .threads = MOST_THREADS,
					    .slice_ns = SLICE_NS,
					    .sink = { take_slice, search },
					    .start = &start,
					    .keeps_counters = true };
	struct hs_child *child;
	struct hs_err err;
	bool found;

	if (hs_child_spawn(command, &(struct hs_child_setup){ .prepare = silence }, &child, &err) ||
	    hs_count_in_child(child, &request, &found, &err))
		die(err.cause);
	if (!found || child->status)
		die("the command failed, or is not the path of a program");
	hs_child_free(child);
	hs_process_start_release(&start);
}

int main(int argc, char **argv)
{
	static struct search search;
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);

	if (argc < 3)
		die("usage: find_markers LIST COMMAND...");
	search.markers = read_markers(argv[1]);
	search.plan.binaries = g_ptr_array_new();
	for_each_marker(&search, at)
		if (g_hash_table_add(files, (void *)at->path))
			add_file(&search, at->path);
	if (!search.plan.count)
		die("none of the markers can be counted");
	run(&search, argv + 2);
	for_each_marker(&search, at) {
		if (at->slice)
			printf("%" PRIu64 "\n", at->slice);
		else
			puts(at->counter < 0 ? "skipped" : "never");
	}
	return 0;
}
