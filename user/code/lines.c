#include "code/lines.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "code/provider.h"

void hs_function_fetch_lines(struct hs_function *function)
{
	struct hs_provider *provider = g_steal_pointer(&function->lines_provider);

	if (provider)
		provider->load_lines(provider, function);
}

bool hs_function_line_at(const struct hs_function *function, u64 offset,
			 struct hs_source_line *found)
{
	hs_function_fetch_lines((struct hs_function *)function); /* only fills a cache */
	struct hs_cursor rows = hs_cursor_over(function->lines.data, function->lines.size);
	u64 at = function->start;

	*found = (struct hs_source_line){};
	while (hs_cursor_left(&rows) && (at += hs_cursor_varint(&rows)) <= offset) {
		found->line += hs_cursor_delta(&rows);
		const char *file = hs_cursor_string(&rows);

		if (*file)
			found->file = file;
	}
	return !rows.overrun && found->file && found->line;
}

/* dwarf_addrdie() needs .debug_aranges, which clang leaves out. */
bool hs_dwarf_find_unit(Dwarf *dwarf, u64 address, Dwarf_Die *unit)
{
	Dwarf_Aranges *ranges;
	size_t range_count = 0;

	if (dwarf_addrdie(dwarf, address, unit))
		return true;
	if (!dwarf_getaranges(dwarf, &ranges, &range_count) && range_count > 64)
		return false;
	for (Dwarf_CU *cu = NULL; !dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL);)
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static u64 address_of(Dwarf_Lines *table, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(table, index), &address);
	return address;
}

static size_t first_row_from(Dwarf_Lines *table, size_t count, u64 address)
{
	return hs_bisect(i, 0, count, address_of(table, i) >= address);
}

/* DWARF gives a path as the compiler was given it, which may be relative to where that ran. */
char *hs_dwarf_full_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	return directory && *directory == '/' && *file != '/'
		       ? g_build_filename(directory, file, NULL)
		       : g_strdup(file);
}

void hs_function_read_lines(struct hs_function *function, Dwarf *dwarf)
{
	struct hs_source_line last = { .file = "" };
	u64 last_address = function->address;
	Dwarf_Lines *table;
	Dwarf_Die unit;
	size_t count;

	if (!hs_dwarf_find_unit(dwarf, function->address, &unit) ||
	    dwarf_getsrclines(&unit, &table, &count))
		return;
	for (size_t i = first_row_from(table, count, function->address); i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(table, i);
		const char *file = dwarf_linesrc(row, NULL, NULL);
		u64 address = address_of(table, i);
		int line;

		if (address - function->address >= function->size)
			break;
		/* Of several rows for one address, the last is the one that has instructions. */
		if (!file || dwarf_lineno(row, &line) ||
		    (i + 1 < count && address_of(table, i + 1) == address))
			continue;
		bool same_file = !strcmp(file, last.file);

		if (same_file && (u64)line == last.line)
			continue;
		g_autofree char *path = same_file ? NULL : hs_dwarf_full_path(&unit, file);

		hs_buffer_varint(&function->lines, address - last_address);
		hs_buffer_delta(&function->lines, line - last.line);
		hs_buffer_string(&function->lines, path);
		last = (struct hs_source_line){ file, line };
		last_address = address;
	}
}
