#include <fcntl.h>

#include "capture/feeds/jit_log.h"
#include "hotspots/summary.h"
#include "synthetic.h"
#include "unit.h"

static void note_entry(void *context, struct hs_jit_entry *entry, u64 moved_from)
{
	g_string_append_printf(context, "%" PRIx64 "+%" PRIu64 "@%" PRIu64 " %s%s", entry->address,
			       entry->size, entry->since_ns, entry->name ?: "moved",
			       entry->bytes && entry->bytes[0] == 0xc3 ? " ret" : "");
	g_string_append_printf(context, moved_from ? " from %" PRIx64 ";" : ";", moved_from);
}

/* Offers one more byte each time, as if the file were read while it is written. */
static int parse_slowly(hs_jit_parse_fn *parse, const void *data, size_t size, GString *found,
			struct hs_err *err)
{
	struct hs_jit_parser parser = { .found = note_entry, .context = found };
	struct hs_cursor in = hs_cursor_over(data, 0);
	int ret = 0;

	while (!ret && in.end++ < (const u8 *)data + size)
		ret = parse(&parser, &in, err);
	return ret ?: (int)parser.bad_entries;
}

TEST(perf_maps_as_each_runtime_spells_them)
{
	static const char map[] = "\xef\xbb\xbf"
				  "7f10 2a JS:*hot /a b.js:1:2\n"
				  "0x00007F20 0x00000010 long Hot.run(long)\r\n"
				  "\n 30\t8\t py::f \r"
				  "40 0 empty\n"
				  "title\n-1 8 negative\n50 8\n60 100001 huge\n"
				  "ffffffffffffffff 8 wraps\n10000000000000000 8 wide\n"
				  "70 8 unfinished";
	g_autoptr(GString) found = g_string_new(NULL);
	struct hs_err err;

	assert_int_equal(parse_slowly(hs_perf_map_parse, map, strlen(map), found, &err), 6);
	assert_string_equal(
		found->str,
		"7f10+42@0 JS:*hot /a b.js:1:2;7f20+16@0 long Hot.run(long);30+8@0 py::f;");
}

TEST(what_is_no_perf_map_is_refused_at_the_limits)
{
	g_autofree char *line = g_strnfill(HS_MAX_PERF_MAP_LINE_BYTES + 1, 'a');
	g_autoptr(GString) text = g_string_new(NULL);
	struct hs_cursor in = hs_cursor_over(line, strlen(line));
	struct hs_err err;

	assert_int_equal(hs_perf_map_parse(&(struct hs_jit_parser){}, &in, &err), -EFBIG);
	for (int i = 0; i < 2 * HS_MAX_BAD_JIT_ENTRIES; i++)
		g_string_append(text, "?\n");
	in = hs_cursor_over(text->str, text->len);
	assert_int_equal(hs_perf_map_parse(&(struct hs_jit_parser){}, &in, &err), -EBADMSG);
	assert_true(hs_cursor_left(&in) > 0);
}

#define PREFIX(kind, words) ((u64)(words)*8 << 32 | (kind))

TEST(jitdumps_with_loads_moves_and_faults)
{
	u64 dump[] = {
		UINT64_C(0x14a695444),
		48,
		0,
		0,
		0,
		0, /* a header that has grown */
		PREFIX(0, 9),
		500,
		0,
		0x10,
		0x10,
		1,
		0,
		'f',
		UINT64_C(0xc3) << 56,
		PREFIX(99, 3),
		0,
		0,
		PREFIX(1, 8),
		600,
		0,
		0x20,
		0x10,
		0x20,
		1,
		0,
		PREFIX(0, 8),
		700,
		0,
		0x30,
		0x30,
		1,
		0,
		UINT64_MAX, /* its name has no end */
		PREFIX(0, 0),
		0,
	};
	g_autoptr(GString) found = g_string_new(NULL);
	struct hs_err err;

	assert_int_equal(parse_slowly(hs_jitdump_parse, dump, sizeof(dump) - 1, found, &err), 1);
	assert_string_equal(found->str, "10+1@500 f ret;20+1@600 moved from 10;");
	assert_int_equal(parse_slowly(hs_jitdump_parse, dump, sizeof(dump), found, &err), -EBADMSG);
	assert_contains(err.cause, "a record has 0 bytes");

	dump[4] = 1; /* the CPU's own time stamps */
	parse_slowly(hs_jitdump_parse, dump, sizeof(dump), g_string_truncate(found, 0), &err);
	assert_contains(found->str, "10+1@0 f");
	dump[0] = 0;
	assert_int_equal(parse_slowly(hs_jitdump_parse, dump, sizeof(dump), found, &err), -EBADMSG);
	assert_contains(err.cause, "not a jitdump");
}

static void write_map(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	fputs(text, file);
	fclose(file);
}

TEST(a_log_is_followed_through_appends_rewrites_and_removal)
{
	g_autoptr(GString) found = g_string_new(NULL);
	const char *path = scratch_path("perf-1.map");
	hs_auto_fd int root_fd = open("/", O_PATH);
	struct hs_jit_author author = { .uid = geteuid() };
	struct hs_jit_log *log =
		hs_jit_log_open(root_fd, path, hs_perf_map_parse,
				&(struct hs_jit_parser){ .found = note_entry, .context = found });
	struct hs_err err;

	assert_ok(hs_jit_log_read(log, &author, false, &err));
	write_map(path, "w", "10 1 a\n20 1");
	assert_ok(hs_jit_log_read(log, &author, false, &err));
	write_map(path, "a", " b\n");
	assert_ok(hs_jit_log_read(log, &author, false, &err));
	write_map(path, "w", "30 1 longer than before\n");
	assert_ok(hs_jit_log_read(log, &author, false, &err));
	write_map(path, "a", "40 1 d");
	unlink(path);
	assert_ok(hs_jit_log_read(log, &author, true, &err));
	assert_string_equal(found->str, "10+1@0 a;20+1@0 b;30+1@0 longer than before;40+1@0 d;");

	write_map(path, "w", "50 1 another user's\n");
	assert_true(geteuid() || !chown(path, 1, 1));
	author.uid += 2;
	assert_int_equal(hs_jit_log_read(log, &author, false, &err), -EPERM);
	hs_jit_log_free(log);
}

static u64 samples_in(const struct hs_aggregator *read, const char *name)
{
	g_autoptr(GArray) functions = hs_summary_functions(read->profile);

	for (u32 i = 0; i < functions->len; i++) {
		const struct hs_share *share = &g_array_index(functions, struct hs_share, i);

		if (!g_strcmp0(share->function ? share->function->name : NULL, name))
			return share->samples;
	}
	return 0;
}

TEST(names_that_come_late_reach_back_to_their_own_time)
{
	struct synthetic recording = synthetic_begin();
	u64 times[3];

	synthetic_add(&recording, EVENT(MAP, 7, .map = { 0x1000, 0x1000, 0, "//anon" }));
	for (int era = 0; era < 3; era++) {
		times[era] = recording.time_ns + 1;
		/* What the recorder believed all along. */
		if (era)
			synthetic_add(&recording, EVENT(JIT, 7, .restated = true,
							.jit = { times[1], 0x1000, 32, "first" }));
		for (int i = 0; i < 1 << era; i++)
			synthetic_add(&recording, EVENT(SAMPLE, 7, .sample.ip = 0x1010));
		synthetic_end_chunk(&recording);
	}
	synthetic_add(&recording, EVENT(JIT, 7, .jit = { times[2], 0x1008, 32, "second" }));
	synthetic_add(&recording, EVENT(JIT, 8, .jit = { times[0], 0x1000, 32, "another's" }));
	g_autoptr(GBytes) contents = synthetic_finish(&recording);
	hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(contents, NULL);

	assert_int_equal(samples_in(read, NULL), 1);
	assert_int_equal(samples_in(read, "first"), 2);
	assert_int_equal(samples_in(read, "second"), 4);
}

TEST(code_is_named_in_every_kind_of_mapping_that_has_no_file)
{
	static const char *const paths[] = { "//anon",	       "/memfd:doublemapper", "/dev/zero",
					     "/anon_hugepage", "/SYSV00000000",	      "[heap]",
					     "/usr/bin/java" };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		struct synthetic recording = synthetic_begin();

		synthetic_add(&recording, EVENT(MAP, 7, .map = { 0x1000, 0x1000, 0, paths[i] }));
		synthetic_add(&recording, EVENT(JIT, 7, .jit = { 1, 0x1000, 32, "hot" }));
		synthetic_add(&recording, EVENT(SAMPLE, 7, .sample.ip = 0x1010));
		g_autoptr(GBytes) contents = synthetic_finish(&recording);
		hs_auto(hs_aggregator) struct hs_aggregator *read = synthetic_read(contents, NULL);

		assert_int_equal(samples_in(read, "hot"), i < G_N_ELEMENTS(paths) - 1);
	}
}

RUN_TESTS(cmocka_unit_test(perf_maps_as_each_runtime_spells_them),
	  cmocka_unit_test(what_is_no_perf_map_is_refused_at_the_limits),
	  cmocka_unit_test(jitdumps_with_loads_moves_and_faults),
	  cmocka_unit_test(a_log_is_followed_through_appends_rewrites_and_removal),
	  cmocka_unit_test(code_is_named_in_every_kind_of_mapping_that_has_no_file),
	  cmocka_unit_test(names_that_come_late_reach_back_to_their_own_time))
