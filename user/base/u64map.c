#include "base/u64map.h"

#define BATCH_SLOTS 128
#define LEAST_CAPACITY 8
#define SPARSE_DIVISOR 8

static void resize(struct hs_u64map *map, u32 capacity)
{
	struct hs_u64map old = *map;

	map->capacity = capacity;
	map->slots = g_new(struct hs_pair, map->capacity);
	memset(map->slots, 0xff, map->capacity * sizeof(*map->slots));
	hs_u64map_for_each(&old, pair)
		*hs_u64map_probe(map, pair->key) = *pair;
	g_free(old.slots);
}

void hs_u64map_grow(struct hs_u64map *map)
{
	resize(map, MAX(map->capacity * 2, LEAST_CAPACITY));
}

void hs_u64map_clear(struct hs_u64map *map)
{
	/* One crowded use would otherwise slow every later walk over the slots. */
	if (map->count && map->count < map->capacity / SPARSE_DIVISOR)
		map->capacity /= 2;
	if (map->count)
		memset(map->slots, 0xff, map->capacity * sizeof(*map->slots));
	map->count = 0;
}

void hs_u64map_release(struct hs_u64map *map)
{
	g_free(map->slots);
	*map = (struct hs_u64map){};
}

/* Without a branch on each slot, which no predictor could learn. @pairs has room for one more. */
static u32 gather(const struct hs_pair *slots, u32 slot_count, struct hs_pair *pairs)
{
	u32 count = 0;

	for (u32 i = 0; i < slot_count; i++) {
		pairs[count] = slots[i];
		count += slots[i].key != HS_U64MAP_NO_KEY;
	}
	return count;
}

struct hs_pair *hs_u64map_pairs(const struct hs_u64map *map)
{
	struct hs_pair *pairs = g_new(struct hs_pair, map->count + 1);

	gather(map->slots, map->capacity, pairs);
	return pairs;
}

void hs_u64map_add_all(struct hs_u64map *into, const struct hs_u64map *from)
{
	if (!from->count)
		return;
	u32 capacity = MAX(into->capacity, LEAST_CAPACITY);

	/* Keys arrive in hash order, and would pile up in a table smaller than theirs. */
	while (capacity / 2 < from->count)
		capacity *= 2;
	if (!into->count && capacity == from->capacity) {
		g_free(into->slots);
		*into = *from;
		into->slots = g_memdup2(from->slots, capacity * sizeof(*from->slots));
		return;
	}
	if (capacity != into->capacity)
		resize(into, capacity);
	for (u32 at = 0; at < from->capacity; at += BATCH_SLOTS) {
		struct hs_pair pairs[BATCH_SLOTS];
		u32 count = gather(from->slots + at, MIN(BATCH_SLOTS, from->capacity - at), pairs);

		for (u32 i = 0; i < count; i++)
			__builtin_prefetch(
				&into->slots[hs_mix64(pairs[i].key) & (into->capacity - 1)]);
		for (u32 i = 0; i < count; i++)
			*hs_u64map_at(into, pairs[i].key) += pairs[i].value;
	}
}

static int compare_keys(const void *left, const void *right)
{
	const struct hs_pair *a = left, *b = right;

	return HS_COMPARE(a->key, b->key);
}

static int compare_falling_values(const void *left, const void *right)
{
	const struct hs_pair *a = left, *b = right;

	return HS_COMPARE(b->value, a->value) ?: compare_keys(left, right);
}

static struct hs_pair *sorted(const struct hs_u64map *map,
			      int (*compare)(const void *, const void *))
{
	struct hs_pair *pairs = hs_u64map_pairs(map);

	qsort(pairs, map->count, sizeof(*pairs), compare);
	return pairs;
}

struct hs_pair *hs_u64map_by_key(const struct hs_u64map *map)
{
	return sorted(map, compare_keys);
}

struct hs_pair *hs_u64map_by_falling_value(const struct hs_u64map *map)
{
	return sorted(map, compare_falling_values);
}
