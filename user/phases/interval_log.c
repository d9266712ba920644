#include "phases/interval_log.h"

struct entry {
	struct hs_interval interval; /* its tallies hold only what was added later */
	struct hs_pair *pairs[HS_TALLIES];
	u32 counts[HS_TALLIES];
};

struct hs_interval_log {
	GArray *entries;
	u64 pairs;
};

static void release_entry(void *data)
{
	struct entry *entry = data;

	hs_interval_release(&entry->interval);
	for (int i = 0; i < HS_TALLIES; i++)
		g_free(entry->pairs[i]);
}

struct hs_interval_log *hs_interval_log_new(void)
{
	struct hs_interval_log *log = g_new0(struct hs_interval_log, 1);

	log->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	g_array_set_clear_func(log->entries, release_entry);
	return log;
}

void hs_interval_log_free(struct hs_interval_log *log)
{
	if (!log)
		return;
	g_array_unref(log->entries);
	g_free(log);
}

bool hs_interval_log_append(struct hs_interval_log *log, const struct hs_interval *interval)
{
	struct entry entry = { .interval = *interval };

	for (int i = 0; i < HS_TALLIES; i++)
		log->pairs += interval->tallies[i].count;
	if (log->entries->len == HS_MAX_LOGGED_INTERVALS || log->pairs > HS_MAX_LOGGED_PAIRS)
		return false;
	for (int i = 0; i < HS_TALLIES; i++) {
		entry.interval.tallies[i] = (struct hs_u64map){};
		entry.counts[i] = interval->tallies[i].count;
		entry.pairs[i] = entry.counts[i] ? hs_u64map_pairs(&interval->tallies[i]) : NULL;
	}
	g_array_append_val(log->entries, entry);
	return true;
}

u32 hs_interval_log_length(const struct hs_interval_log *log)
{
	return log->entries->len;
}

void hs_interval_log_read(const struct hs_interval_log *log, u32 index,
			  struct hs_interval *interval)
{
	const struct entry *entry = &g_array_index(log->entries, struct entry, index);

	hs_interval_clear(interval);
	hs_interval_add(interval, &entry->interval);
	for (int i = 0; i < HS_TALLIES; i++)
		for (u32 at = 0; at < entry->counts[i]; at++)
			hs_interval_tally(interval, i, entry->pairs[i][at].key,
					  entry->pairs[i][at].value);
}

struct hs_interval *hs_interval_log_additions(struct hs_interval_log *log, u64 time_ns)
{
	struct entry *entries = (struct entry *)log->entries->data;
	u32 count = log->entries->len;

	while (count > 1 && time_ns <= entries[count - 2].interval.end_ns)
		count--;
	return count ? &entries[count - 1].interval : NULL;
}
