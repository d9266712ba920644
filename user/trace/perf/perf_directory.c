#include "trace/perf/perf_directory.h"

#define RING_PREFIX HS_PERF_DIRECTORY_HEADER "."

bool hs_is_perf_directory(const char *path)
{
	g_autofree char *header = g_build_filename(path, HS_PERF_DIRECTORY_HEADER, NULL);

	return g_file_test(header, G_FILE_TEST_IS_REGULAR);
}

HS_DEFINE_ORDER(compare_numbers, guint64, HS_COMPARE(*a, *b))

GPtrArray *hs_perf_directory_rings(const char *path, bool *has_gap)
{
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(guint64));
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	guint64 number;

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		if (g_str_has_prefix(name, RING_PREFIX) &&
		    g_ascii_string_to_unsigned(name + strlen(RING_PREFIX), 10, 0, INT_MAX, &number,
					       NULL))
			g_array_append_val(numbers, number);
	g_array_sort(numbers, compare_numbers);
	*has_gap = false;
	for (u32 i = 0; i < numbers->len; i++) {
		number = g_array_index(numbers, guint64, i);
		*has_gap |= number != i;
		g_ptr_array_add(paths,
				g_strdup_printf("%s/" RING_PREFIX "%" PRIu64, path, (u64)number));
	}
	return paths;
}
