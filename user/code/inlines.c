/* DWARF 5, 3.3.8: an inlined call is an entry below its caller's, with the ranges of its code. */
#include "code/inlines.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/u64map.h"
#include "code/demangle.h"
#include "code/lines.h"
#include "code/provider.h"

#define MAX_NESTING 256 /* of entries of any kind */

struct subprogram {
	u64 start, end;
	Dwarf_Die die;
};

struct hs_inline_index {
	Dwarf *dwarf;
	GHashTable *units; /* the address of its entry: GArray of struct subprogram */
};

struct reading {
	struct hs_function *function;
	Dwarf_Die unit;
	Dwarf_Files *files; /* or NULL */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): these declare names */
#define for_each_child(child, parent)                                                      \
	for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) ? NULL : &child; \
	     child##_more; child##_more = dwarf_siblingof(&child, &child) ? NULL : &child)
#define for_each_range(die, start, end)             \
	for (Dwarf_Addr start, end, base_, at_ = 0; \
	     (ptrdiff_t)(at_ = dwarf_ranges(die, at_, &base_, &start, &end)) > 0;)
/* NOLINTEND(bugprone-macro-parentheses) */

void hs_function_fetch_inlines(struct hs_function *function)
{
	struct hs_provider *provider = g_steal_pointer(&function->inlines_provider);

	if (provider)
		provider->load_inlines(provider, function);
}

/* Moves past the next row, and returns its depth if it holds @offset; else HS_MAX_INLINED. */
static u64 read_row(struct hs_cursor *rows, const struct hs_function *function, u64 offset,
		    struct hs_inlined *call)
{
	u64 start = function->start + hs_cursor_varint(rows);
	u64 size = hs_cursor_varint(rows), depth = hs_cursor_varint(rows);

	call->call_line = hs_cursor_varint(rows);
	call->name = hs_cursor_string(rows);
	call->call_file = hs_cursor_string(rows);
	return !rows->overrun && offset - start < size ? MIN(depth, HS_MAX_INLINED)
						       : HS_MAX_INLINED;
}

u32 hs_function_inlined_at(struct hs_function *function, u64 offset,
			   struct hs_inlined found[HS_MAX_INLINED])
{
	hs_function_fetch_inlines(function);
	struct hs_cursor rows = hs_cursor_over(function->inlines.data, function->inlines.size);
	struct hs_inlined call;
	u64 seen = 0;

	while (hs_cursor_left(&rows)) {
		u64 depth = read_row(&rows, function, offset, &call);

		if (depth < HS_MAX_INLINED) {
			found[depth] = call;
			seen |= UINT64_C(1) << depth;
		}
	}
	return ~seen ? __builtin_ctzll(~seen) : HS_MAX_INLINED;
}

void hs_function_copy_unwritten_inlines(struct hs_function *function, u64 offset,
					struct hs_buffer *out)
{
	struct hs_cursor rows = hs_cursor_over(function->inlines.data, function->inlines.size);
	struct hs_inlined call;

	for (const u8 *row = rows.at; hs_cursor_left(&rows); row = rows.at)
		if (read_row(&rows, function, offset, &call) < HS_MAX_INLINED &&
		    !(*hs_u64map_at(&function->written_inlines, row - function->inlines.data))++)
			hs_buffer_bytes(out, row, rows.at - row);
}

static void free_unit(void *subprograms)
{
	g_array_unref(subprograms);
}

struct hs_inline_index *hs_inline_index_new(Dwarf *dwarf)
{
	struct hs_inline_index *index = g_new(struct hs_inline_index, 1);

	*index = (struct hs_inline_index){ dwarf,
					   g_hash_table_new_full(NULL, NULL, NULL, free_unit) };
	return index;
}

void hs_inline_index_free(struct hs_inline_index *index)
{
	if (!index)
		return;
	g_hash_table_unref(index->units);
	g_free(index);
}

/* A lambda or a nested function may lie anywhere in the entries of another. */
static void find_subprograms(Dwarf_Die *parent, u32 nesting, GArray *subprograms)
{
	for_each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			for_each_range(&die, start, end)
				g_array_append_val(subprograms,
						   ((struct subprogram){ start, end, die }));
		if (tag != DW_TAG_inlined_subroutine && nesting < MAX_NESTING)
			find_subprograms(&die, nesting + 1, subprograms);
	}
}

static const GArray *subprograms_of(struct hs_inline_index *index, Dwarf_Die *unit)
{
	GArray *subprograms = g_hash_table_lookup(index->units, unit->addr);

	if (!subprograms) {
		subprograms = g_array_new(FALSE, FALSE, sizeof(struct subprogram));
		find_subprograms(unit, 0, subprograms);
		g_hash_table_insert(index->units, unit->addr, subprograms);
	}
	return subprograms;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static u64 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

/* As its symbol would be. But in C, a linkage name is only an alias, such as glibc's __GI_ ones. */
static char *name_of(Dwarf_Die *call)
{
	const char *symbol =
		text_of(call, DW_AT_linkage_name) ?: text_of(call, DW_AT_MIPS_linkage_name);

	if (symbol && (g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R")))
		return hs_demangle(symbol);
	return g_strdup(text_of(call, DW_AT_name) ?: "?");
}

static void add_rows(const struct reading *reading, Dwarf_Die *call, u32 depth)
{
	struct hs_function *function = reading->function;
	g_autofree char *name = NULL, *path = NULL;

	for_each_range(call, start, end) {
		start = MAX(start, function->address);
		end = MIN(end, function->address + function->size);
		if (start >= end)
			continue;
		if (!name) {
			const char *file = dwarf_filesrc(
				reading->files, number_of(call, DW_AT_call_file), NULL, NULL);
			Dwarf_Die unit = reading->unit;

			name = name_of(call);
			path = file ? hs_dwarf_full_path(&unit, file) : NULL;
		}
		hs_buffer_varint(&function->inlines, start - function->address);
		hs_buffer_varint(&function->inlines, end - start);
		hs_buffer_varint(&function->inlines, depth);
		hs_buffer_varint(&function->inlines, number_of(call, DW_AT_call_line));
		hs_buffer_string(&function->inlines, name);
		hs_buffer_string(&function->inlines, path);
	}
}

static void add_calls(const struct reading *reading, Dwarf_Die *parent, u32 depth, u32 nesting)
{
	if (depth == HS_MAX_INLINED || nesting == MAX_NESTING)
		return;
	for_each_child(die, parent) {
		bool is_call = dwarf_tag(&die) == DW_TAG_inlined_subroutine;

		if (is_call)
			add_rows(reading, &die, depth);
		if (dwarf_tag(&die) != DW_TAG_subprogram)
			add_calls(reading, &die, depth + is_call, nesting + 1);
	}
}

void hs_function_read_inlines(struct hs_function *function, struct hs_inline_index *index)
{
	struct reading reading = { .function = function };

	if (!hs_dwarf_find_unit(index->dwarf, function->address, &reading.unit))
		return;
	if (dwarf_getsrcfiles(&reading.unit, &reading.files, NULL))
		reading.files = NULL;
	const GArray *subprograms = subprograms_of(index, &reading.unit);

	hs_for_each(struct subprogram, subprogram, subprograms)
		if (subprogram->start < function->address + function->size &&
		    subprogram->end > function->address)
			add_calls(&reading, &subprogram->die, 0, 0);
}
