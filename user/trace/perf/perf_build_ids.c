#include "trace/perf/perf_build_ids.h"

struct file {
	struct hs_build_id id;
	u64 mapped_ns, device, inode, generation; /* of the last mapping */
};

struct hs_perf_build_ids {
	GHashTable *by_path;
};

struct hs_perf_build_ids *hs_perf_build_ids_new(void)
{
	struct hs_perf_build_ids *ids = g_new(struct hs_perf_build_ids, 1);

	ids->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return ids;
}

void hs_perf_build_ids_free(struct hs_perf_build_ids *ids)
{
	g_hash_table_unref(ids->by_path);
	g_free(ids);
}

void hs_perf_build_ids_add(struct hs_perf_build_ids *ids, const char *path,
			   const struct hs_build_id *id)
{
	g_hash_table_replace(ids->by_path, g_strdup(path),
			     g_memdup2(&(struct file){ .id = *id }, sizeof(struct file)));
}

void hs_perf_build_ids_survey(struct hs_perf_build_ids *ids, const struct hs_event *map)
{
	struct file *file = g_hash_table_lookup(ids->by_path, map->map.path);

	if (file && map->time_ns >= file->mapped_ns)
		*file = (struct file){ file->id, map->time_ns, map->map.device, map->map.inode,
				       map->map.generation };
}

/* On another device, it is a file of another container, and not an earlier one. */
static bool was_replaced(const struct hs_map *map, const struct file *last)
{
	return map->device == last->device && map->inode && last->inode &&
	       (map->inode != last->inode ||
		(map->generation && last->generation && map->generation != last->generation));
}

struct hs_build_id hs_perf_build_id_of(const struct hs_perf_build_ids *ids,
				       const struct hs_map *map)
{
	const struct file *file = g_hash_table_lookup(ids->by_path, map->path);

	return file && !was_replaced(map, file) ? file->id : (struct hs_build_id){};
}
