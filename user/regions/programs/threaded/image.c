#include "regions/programs/threaded/image.h"

#include <fcntl.h>

#include "base/proc.h"
#include "tracee/program_code.h"

#define LOWEST_ADDRESS 0x10000
#define STACK_ROOM (UINT64_C(8) << 20) /* into which the first thread's stack may grow */
#define LARGE_RESERVATION (UINT64_C(1) << 20)
#define PAGEMAP_STEP 4096
#define IS_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define WHOLE_PAGES(size) (((size) + HS_PAGE - 1) & -HS_PAGE)
#define RANGE(ranges, index) (&g_array_index(ranges, struct threads_range, index))
#define KEY(address) GSIZE_TO_POINTER(address)

/* The first that ends above @address. */
static u32 range_from(const GArray *ranges, u64 address)
{
	return hs_bisect(i, 0, ranges->len, RANGE(ranges, i)->end > address);
}

static bool is_in(const GArray *ranges, u64 address)
{
	u32 index = range_from(ranges, address);

	return index < ranges->len && RANGE(ranges, index)->start <= address;
}

static void add_range(GArray *ranges, struct threads_range range)
{
	u32 first = range_from(ranges, range.start - 1), end = first;

	for (; end < ranges->len && RANGE(ranges, end)->start <= range.end; end++)
		range = (struct threads_range){ MIN(range.start, RANGE(ranges, end)->start),
						MAX(range.end, RANGE(ranges, end)->end) };
	g_array_remove_range(ranges, first, end - first);
	g_array_insert_val(ranges, first, range);
}

static GArray *new_ranges(void)
{
	return g_array_new(false, false, sizeof(struct threads_range));
}

struct hs_memory_image *hs_memory_image_new(const struct hs_remote *copy, const GArray *mappings)
{
	struct hs_memory_image *image = g_new(struct hs_memory_image, 1);

	*image = (struct hs_memory_image){ copy, mappings, new_ranges(), new_ranges(),
					   g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	hs_for_each(const struct hs_remote_mapping, at, mappings) {
		add_range(image->ranges,
			  (struct threads_range){
				  at->start - STACK_ROOM * !strcmp(at->path, "[stack]"), at->end });
	}
	return image;
}

void hs_memory_image_free(struct hs_memory_image *image)
{
	if (!image)
		return;
	g_array_unref(image->ranges);
	g_array_unref(image->zeroed);
	g_hash_table_unref(image->changed);
	g_free(image);
}

static gboolean lies_in(void *address, G_GNUC_UNUSED void *page, void *context)
{
	const struct threads_range *range = context;

	return GPOINTER_TO_SIZE(address) - range->start < range->end - range->start;
}

void hs_memory_image_map_zeros(struct hs_memory_image *image, u64 address, u64 size)
{
	struct threads_range range = { address, address + WHOLE_PAGES(size) };

	add_range(image->ranges, range);
	add_range(image->zeroed, range);
	g_hash_table_foreach_remove(image->changed, lies_in, &range);
}

bool hs_memory_image_holds(const struct hs_memory_image *image, u64 address)
{
	return is_in(image->ranges, address);
}

/* Only the top of a gap is taken, because the heap grows into the bottom of one. */
u64 hs_memory_image_room_near(const struct hs_memory_image *image, u64 address, u64 size)
{
	u64 best = 0, nearest = HS_JUMP_REACH, free_from = LOWEST_ADDRESS;

	for (u32 i = 0; i < image->ranges->len; free_from = RANGE(image->ranges, i++)->end) {
		u64 start = RANGE(image->ranges, i)->start;
		u64 room = start - WHOLE_PAGES(size);

		if (start < free_from + WHOLE_PAGES(size))
			continue;
		if (room > address && room - address >= nearest)
			room = free_from + (i ? HS_JUMP_REACH / 2 : 0);
		u64 distance = MAX(room, address) - MIN(room, address);

		if (distance < nearest && room + size <= start) {
			best = room & -HS_PAGE;
			nearest = distance;
		}
	}
	return best;
}

static bool is_as_copied(const struct hs_memory_image *image, u64 address)
{
	return !g_hash_table_contains(image->changed, KEY(address & -HS_PAGE)) &&
	       !is_in(image->zeroed, address);
}

/* Reads as much of the copy at once as it can. Returns how much that was. */
static u64 read_copy(const struct hs_memory_image *image, u64 address, void *bytes, u64 size)
{
	u64 end = address;

	while (end < address + size && is_as_copied(image, end))
		end = (end + HS_PAGE) & -HS_PAGE;
	return end == address
		       ? 0
		       : hs_remote_read(image->copy, address, bytes, MIN(size, end - address));
}

void hs_memory_image_read(const struct hs_memory_image *image, u64 address, void *bytes, u64 size)
{
	for (u64 done = 0, part; done < size; done += part) {
		u64 at = address + done;
		const u8 *page = g_hash_table_lookup(image->changed, KEY(at & -HS_PAGE));

		if ((part = read_copy(image, at, (u8 *)bytes + done, size - done)))
			continue;
		part = MIN(size - done, HS_PAGE - at % HS_PAGE);
		if (page)
			memcpy((u8 *)bytes + done, page + at % HS_PAGE, part);
		else
			memset((u8 *)bytes + done, 0, part);
	}
}

void hs_memory_image_write(struct hs_memory_image *image, u64 address, const void *bytes, u64 size)
{
	for (u64 done = 0, part; done < size; done += part) {
		u64 at = address + done;
		u8 *page = g_malloc(HS_PAGE);

		part = MIN(size - done, HS_PAGE - at % HS_PAGE);
		if (part < HS_PAGE)
			hs_memory_image_read(image, at & -HS_PAGE, page, HS_PAGE);
		memcpy(page + at % HS_PAGE, (const u8 *)bytes + done, part);
		g_hash_table_insert(image->changed, KEY(at & -HS_PAGE), page);
	}
}

HS_DEFINE_ORDER(by_value, u64, HS_COMPARE(*a, *b))

void hs_addresses_settle(GArray *addresses)
{
	u64 *all = (u64 *)addresses->data;
	u32 kept = 0;

	g_array_sort(addresses, by_value);
	for (u32 i = 0; i < addresses->len; i++)
		if (!kept || all[kept - 1] != all[i])
			all[kept++] = all[i];
	g_array_set_size(addresses, kept);
}

/* Anonymous memory that was never touched has no page, as the pagemap tells (proc(5)). */
static void add_filled(const struct hs_memory_image *image, const struct hs_remote_mapping *mapping,
		       int pagemap, GArray *pages)
{
	bool is_anonymous = *mapping->path != '/' && !mapping->is_shared;
	g_autofree u64 *entries = g_new(u64, PAGEMAP_STEP);

	if (is_anonymous && !mapping->is_writable && !mapping->is_executable &&
	    mapping->end - mapping->start > 32 * LARGE_RESERVATION)
		return;
	for (u64 at = mapping->start, i = 0; at < mapping->end; at += HS_PAGE, i++) {
		if (!(i % PAGEMAP_STEP)) {
			size_t size =
				MIN((mapping->end - at) / HS_PAGE, PAGEMAP_STEP) * sizeof(u64);

			if (!is_anonymous ||
			    pread(pagemap, entries, size, (off_t)(at / HS_PAGE * sizeof(u64))) !=
				    (ssize_t)size)
				memset(entries, UINT8_MAX, size);
		}
		if (entries[i % PAGEMAP_STEP] & IS_PRESENT_OR_SWAPPED && !is_in(image->zeroed, at))
			g_array_append_val(pages, at);
	}
}

GArray *hs_memory_image_filled_pages(const struct hs_memory_image *image)
{
	hs_auto_fd int pagemap = hs_proc_open(O_RDONLY, "/proc/%d/pagemap", image->copy->pid);
	GArray *pages = g_array_new(false, false, sizeof(u64));
	GHashTableIter iterator;
	void *address;

	hs_for_each(const struct hs_remote_mapping, mapping, image->mappings)
		add_filled(image, mapping, pagemap, pages);
	g_hash_table_iter_init(&iterator, image->changed);
	while (g_hash_table_iter_next(&iterator, &address, NULL))
		g_array_append_vals(pages, &(u64){ GPOINTER_TO_SIZE(address) }, 1);
	hs_addresses_settle(pages);
	return pages;
}

GArray *hs_memory_image_ranges_without(const struct hs_memory_image *image, const GArray *some,
				       const GArray *others)
{
	g_autoptr(GArray) pages = g_array_copy((GArray *)some);
	GArray *rest = new_ranges();

	g_array_append_vals(pages, others->data, others->len);
	hs_addresses_settle(pages);
	for (u32 i = 0, next = 0; i < image->ranges->len; i++) {
		struct threads_range range = *RANGE(image->ranges, i);

		for (; next < pages->len && g_array_index(pages, u64, next) < range.end; next++) {
			u64 page = g_array_index(pages, u64, next);

			if (page > range.start)
				g_array_append_vals(
					rest, &(struct threads_range){ range.start, page }, 1);
			range.start = MAX(range.start, page + HS_PAGE);
		}
		if (range.start < range.end)
			g_array_append_val(rest, range);
	}
	return rest;
}

const struct hs_remote_mapping *hs_memory_image_mapping_at(const struct hs_memory_image *image,
							   u64 address)
{
	const struct hs_remote_mapping *all =
		(const struct hs_remote_mapping *)image->mappings->data;
	size_t index = hs_bisect(i, 0, image->mappings->len, all[i].end > address);

	return index < image->mappings->len && all[index].start <= address ? &all[index] : NULL;
}
