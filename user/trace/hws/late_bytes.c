#include "trace/hws/late_bytes.h"

#include "base/u64map.h"

#define MAX_BYTES (1 << 30)

static guint hash_function(const void *data)
{
	const struct hs_code *code = &((const struct hs_event *)data)->code;

	return hs_mix64(code->start) ^ g_str_hash(code->path);
}

/* A build is the same in every workload; but each has its own kernel addresses and inodes. */
static gboolean functions_equal(const void *left, const void *right)
{
	const struct hs_event *first = left, *second = right;
	const struct hs_code *a = &first->code, *b = &second->code;

	return a->start == b->start && a->size == b->size && !strcmp(a->path, b->path) &&
	       hs_build_id_equal(&a->build_id, &b->build_id) && a->device == b->device &&
	       a->inode == b->inode && a->generation == b->generation &&
	       (first->workload == second->workload ||
		(a->build_id.size && !hs_is_kernel_address(a->start)));
}

void hs_late_bytes_release(struct hs_late_bytes *late)
{
	g_clear_pointer(&late->functions, g_hash_table_unref);
}

bool hs_late_bytes_gather(struct hs_late_bytes *late, const struct hs_event *event)
{
	if (late->size < MAX_BYTES && event->code.bytes.size) {
		if (!late->functions)
			late->functions =
				g_hash_table_new_full(hash_function, functions_equal, g_free, NULL);
		late->size += hs_event_copy_size(event);
		g_hash_table_add(late->functions, hs_event_dup(event));
	}
	return late->size < MAX_BYTES;
}

void hs_late_bytes_supply(const struct hs_late_bytes *late, struct hs_event *event)
{
	struct hs_event *kept =
		late->functions ? g_hash_table_lookup(late->functions, event) : NULL;

	if (kept && !event->code.bytes.size)
		event->code.bytes = kept->code.bytes;
	if (kept)
		kept->code.bytes = (struct hs_bytes){};
}
