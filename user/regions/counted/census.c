#include "regions/counted/census.h"
#include "profile/comm.h"
#include "profile/jit_code.h"

#define EPOCHS 64
#define NAMES_IN_MESSAGE 8

struct hs_census {
	struct hs_profile *profile;
	GPtrArray *entries;
	GHashTable *by_pid; /* what each pid runs now */
	GHashTable *births; /* so far, by interned executable */
	u64 samples;
};

static void free_entry(void *data)
{
	struct hs_census_entry *entry = data;

	hs_u64map_release(&entry->site_samples);
	hs_u64map_release(&entry->site_epochs);
	hs_u64map_release(&entry->copies);
	g_free(entry);
}

static struct hs_census_entry *add_entry(struct hs_census *census, u32 pid, const char *comm)
{
	struct hs_census_entry *entry = g_new0(struct hs_census_entry, 1);

	entry->pid = pid;
	entry->threads = entry->most_threads = 1;
	g_strlcpy(entry->comm, comm, sizeof(entry->comm));
	g_ptr_array_add(census->entries, entry);
	g_hash_table_insert(census->by_pid, GUINT_TO_POINTER(pid), entry);
	return entry;
}

/* Of those that run one executable. */
struct births {
	u32 count;
	const struct hs_census_entry *last;
	bool may_race;
};

/* Processes that are alive together may be born in either order. */
static void name_entry(struct hs_census *census, struct hs_census_entry *entry,
		       const char *executable)
{
	struct births *births = g_hash_table_lookup(census->births, executable);

	if (!births) {
		births = g_new0(struct births, 1);
		g_hash_table_insert(census->births, (void *)executable, births);
	}
	births->may_race |=
		births->last && births->last->threads && births->last->pid != entry->pid;
	births->last = entry;
	entry->name.executable = executable;
	entry->name.birth = births->count++;
}

static void double_epochs(struct hs_census_entry *entry)
{
	hs_u64map_for_each(&entry->site_epochs, pair) {
		u64 joined = 0;

		for (int i = 0; i < EPOCHS; i++)
			joined |= (pair->value >> i & 1) << i / 2;
		((struct hs_pair *)pair)->value = joined;
	}
	entry->epoch_shift++;
}

/* A simulator would not know the address of a copy of code, so that is as good as generated. */
static bool is_in_copy(struct hs_census_entry *entry, struct hs_address_space *space, u64 address)
{
	const struct hs_mapping *mapping = hs_address_space_find(space, address);

	if (!mapping || mapping->may_hold_jit_code)
		return false;
	u64 *verdict = hs_u64map_at(&entry->copies, mapping->start ^ hs_mix64(mapping->offset));

	*verdict = *verdict ?: 1U + hs_address_space_is_copy(space, mapping);
	return *verdict - 1;
}

static void add_sample(struct hs_census_entry *entry, const struct hs_attribution *attribution,
		       const struct hs_sample *sample)
{
	const struct hs_site *site = attribution->site;
	bool is_generated = hs_is_generated(site->image) ||
			    is_in_copy(entry, &attribution->task->process->space, sample->ip);

	if (entry->samples >> entry->epoch_shift == EPOCHS)
		double_epochs(entry);
	if (!is_generated) {
		++*hs_u64map_at(&entry->site_samples, site->id);
		*hs_u64map_at(&entry->site_epochs, site->id) |=
			UINT64_C(1) << (entry->samples >> entry->epoch_shift);
	}
	entry->samples++;
	entry->generated_samples += is_generated;
	entry->user_ns += sample->period;
}

static struct hs_census_entry *entry_of(const struct hs_census *census, u32 pid)
{
	return g_hash_table_lookup(census->by_pid, GUINT_TO_POINTER(pid));
}

static void on_fork(struct hs_census *census, const struct hs_event *event)
{
	struct hs_census_entry *parent = entry_of(census, event->fork.parent_pid);

	if (parent && event->pid != event->fork.parent_pid) {
		struct hs_census_entry *child = add_entry(census, event->pid, parent->comm);

		child->name.lineage = hs_lineage_of_child(parent->name.lineage, parent->forks++);
		name_entry(census, child, parent->name.executable);
	} else if (parent) {
		parent->threads++;
		parent->most_threads = MAX(parent->most_threads, parent->threads);
	}
}

static void on_event(void *context, const struct hs_event *event,
		     const struct hs_attribution *attribution)
{
	struct hs_census *census = context;
	struct hs_census_entry *entry = entry_of(census, event->pid);

	if (event->restated)
		return;
	if (event->type == HS_EVENT_FORK)
		on_fork(census, event);
	else if (event->type == HS_EVENT_COMM && event->comm.is_exec)
		add_entry(census, event->pid, event->comm.name)->name.lineage =
			hs_lineage_after_exec(entry ? entry->name.lineage : 0);
	if (entry && event->type == HS_EVENT_COMM && event->comm.is_exec)
		entry->threads = 0;
	if (!entry)
		return;
	if (event->type == HS_EVENT_COMM && !event->comm.is_exec && event->pid == event->tid) {
		g_strlcpy(entry->comm, event->comm.name, sizeof(entry->comm));
	} else if (event->type == HS_EVENT_MAP && !entry->name.executable) {
		name_entry(census, entry,
			   g_intern_string(event->map.path)); /* exec maps it first */
	} else if (event->type == HS_EVENT_EXIT && entry->threads) {
		entry->threads--;
	} else if (event->type == HS_EVENT_SAMPLE && attribution->site &&
		   !attribution->site->is_kernel) {
		add_sample(entry, attribution, &event->sample);
		census->samples++;
	}
}

struct hs_census *hs_census_new(struct hs_aggregator *aggregator)
{
	struct hs_census *census = g_new(struct hs_census, 1);

	*census = (struct hs_census){
		.profile = aggregator->profile,
		.entries = g_ptr_array_new_with_free_func(free_entry),
		.by_pid = g_hash_table_new(NULL, NULL),
		.births = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	hs_aggregator_observe(aggregator,
			      (struct hs_observer){ .context = census, .event = on_event });
	return census;
}

void hs_census_free(struct hs_census *census)
{
	if (!census)
		return;
	g_ptr_array_unref(census->entries);
	g_hash_table_unref(census->by_pid);
	g_hash_table_unref(census->births);
	g_free(census);
}

static char *sampled_names(const struct hs_census *census)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(NAMES_IN_MESSAGE, NULL, true);

	for (u32 i = 0; i < census->entries->len && names->len < NAMES_IN_MESSAGE; i++) {
		struct hs_census_entry *entry = census->entries->pdata[i];

		if (entry->samples &&
		    !g_ptr_array_find_with_equal_func(names, entry->comm, g_str_equal, NULL))
			g_ptr_array_add(names, entry->comm);
	}
	return g_strjoinv(", ", (char **)names->pdata);
}

int hs_census_busiest(const struct hs_census *census, const char *comm,
		      const struct hs_census_entry **out, struct hs_err *err)
{
	struct hs_census_entry *busiest = NULL;

	for (u32 i = 0; i < census->entries->len; i++) {
		struct hs_census_entry *entry = census->entries->pdata[i];

		if (entry->name.executable && entry->samples > (busiest ? busiest->samples : 0) &&
		    (!comm || hs_comm_matches(entry->comm, comm)))
			busiest = entry;
	}
	*out = busiest;
	if (busiest) {
		const struct births *births =
			g_hash_table_lookup(census->births, busiest->name.executable);

		busiest->name.goes_by_lineage = births->may_race;
		return 0;
	}
	if (!comm || !census->samples)
		return hs_fail(err, ENODATA, "give it more work, or simulate all of it",
			       "the command ended before a sample was taken");
	g_autofree char *names = sampled_names(census);

	return hs_fail(err, ESRCH, "give --comm one of those names",
		       "no process called %s was sampled, only %s", comm, names);
}

u64 hs_census_samples(const struct hs_census *census)
{
	return census->samples;
}

static struct hs_sampled_file *file_called(GArray *files, const char *path)
{
	struct hs_sampled_file file = { .path = path };

	for (u32 i = 0; i < files->len; i++)
		if (!strcmp(g_array_index(files, struct hs_sampled_file, i).path, path))
			return &g_array_index(files, struct hs_sampled_file, i);
	g_array_append_val(files, file);
	return &g_array_index(files, struct hs_sampled_file, files->len - 1);
}

static void release_file(void *data)
{
	struct hs_sampled_file *file = data;

	hs_u64map_release(&file->samples);
	hs_u64map_release(&file->epochs);
}

int hs_census_plan(const struct hs_census *census, const struct hs_census_entry *entry,
		   const char *root, const struct hs_marker_rules *rules,
		   struct hs_counter_plan **out, struct hs_err *err)
{
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct hs_sampled_file));

	g_array_set_clear_func(files, release_file);
	file_called(files, entry->name.executable)->is_main = true;
	hs_u64map_for_each(&entry->site_samples, pair) {
		const struct hs_site *site = hs_site_by_id(&census->profile->sites, pair->key);

		if (!g_path_is_absolute(site->image->key.name))
			continue;
		struct hs_sampled_file *file = file_called(files, site->image->key.name);

		*hs_u64map_at(&file->samples, site->offset) += pair->value;
		*hs_u64map_at(&file->epochs, site->offset) |=
			hs_u64map_get(&entry->site_epochs, pair->key);
	}
	for (u32 i = 0; i < files->len; i++)
		g_array_index(files, struct hs_sampled_file, i).root = root;
	return hs_counter_plan_make((struct hs_sampled_file *)files->data, files->len, rules, out,
				    err);
}
