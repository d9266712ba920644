/* From exp-bbv's bbv_main.c, and global_isimpoint_inst.H of Intel's pinplay-tools. */
#include "regions/model/bb_remarks.h"

#define VALGRIND_THREAD "# Thread " /* from 1 */
#define PIN_THREAD "P: " /* from 0 */
#define SLICE_END "# Slice ending at " /* "global N" in the global profile, else "N global M" */
#define UNFILTERED "# Unfiltered count "
#define TOTAL "Dynamic instruction count "
#define UNFILTERED_TOTAL "Dynamic unfiltered instruction count "
#define FILTERS "# Filter knobs:"

bool hs_bb_is_remark(const char *at, const char *end)
{
	static const char *const starts[] = { VALGRIND_THREAD,	PIN_THREAD, SLICE_END, UNFILTERED,
					      UNFILTERED_TOTAL, TOTAL,	    FILTERS };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if ((size_t)(end - at) >= strlen(starts[i]) &&
		    !memcmp(at, starts[i], strlen(starts[i])))
			return true;
	return false;
}

static bool number_after(const char *line, const char *start, u64 *number)
{
	const char *found = strstr(line, start);
	char *rest;

	if (!found)
		return false;
	*number = g_ascii_strtoull(found + strlen(start), &rest, 10);
	return rest != found + strlen(start);
}

void hs_bb_remarks_add(struct hs_bb_remarks *remarks, const char *line)
{
	u64 number, global;

	if (number_after(line, VALGRIND_THREAD, &number)) {
		remarks->is_one_of_threads |= number > 1;
	} else if (number_after(line, PIN_THREAD, &number)) {
		remarks->is_one_of_threads |= number > 0;
	} else if (number_after(line, SLICE_END "global ", &number)) {
		remarks->sums_threads = true;
		remarks->counted = number;
	} else if (number_after(line, SLICE_END, &number) || number_after(line, TOTAL, &number)) {
		remarks->counted = number;
		remarks->is_one_of_threads |=
			number_after(line, " global ", &global) && global > 1.01 * number;
	} else if (number_after(line, UNFILTERED, &number)) {
		if (!remarks->unfiltered)
			remarks->unfiltered = g_array_new(FALSE, FALSE, sizeof(u64));
		g_array_append_val(remarks->unfiltered, number);
		remarks->is_filtered |= number > 1.001 * remarks->counted;
	} else if (number_after(line, UNFILTERED_TOTAL, &number)) {
		remarks->is_filtered |= number > 1.001 * remarks->counted;
	} else if (g_str_has_prefix(line, FILTERS)) {
		remarks->is_filtered |= !remarks->unfiltered && strchr(line, '-');
	}
}

void hs_bb_remarks_release(struct hs_bb_remarks *remarks)
{
	g_clear_pointer(&remarks->unfiltered, g_array_unref);
}

bool hs_bb_has_second_thread(const char *path)
{
	int length = strlen(path) - (g_str_has_suffix(path, ".gz") ? strlen(".gz") : 0);
	g_autofree char *valgrind = g_strdup_printf("%.*s.2%s", length, path, path + length);
	g_autofree char *pin = g_strdup(path);
	char *first = g_strrstr(pin, ".T.0.bb");

	if (first)
		first[strlen(".T.")] = '1';
	return g_file_test(first ? pin : valgrind, G_FILE_TEST_IS_REGULAR);
}
