/*
 * The layouts are those of pcHeader, moduledata and _func in Go's runtime/symtab.go, for 64-bit
 * little-endian machines. After the header's 8 bytes come words: the number of functions, and
 * since Go 1.16 where the subtables are. The list of functions has pairs of an entry address and
 * the offset of a _func, which starts with that address again and the offset of a name.
 */
#include "code/go_functions.h"

#include "code/extents.h"
#include "code/relocations.h"

#define HEADER_BYTES 8
#define TEXT_WORD 2 /* of the header, from Go 1.18 to 1.25 */
#define MODULE_TEXT_WORD 22
#define WRITES_STACK_POINTER 2 /* funcFlag_SPWRITE */
#define GO_RANK (1 << 24) /* after any symbol */

struct layout {
	u32 magic;
	u8 names_word, list_word; /* 0: offsets count from the header, and the list follows it */
	u8 field_bytes; /* of addresses and offsets in the list; with 4, addresses count from text
			 */
	u8 values_word; /* of the tables of values by address; 0 as above */
	u8 flags_at; /* in a _func; 0 if it has none */
};

static const struct layout layouts[] = {
	{ 0xfffffffb, 0, 0, 8, 0, 0 }, /* Go 1.2 */
	{ 0xfffffffa, 2, 6, 8, 5, 0 }, /* 1.16 */
	{ 0xfffffff0, 3, 7, 4, 6, 37 }, /* 1.18 */
	{ 0xfffffff1, 3, 7, 4, 6, 41 }, /* 1.20 */
};

static struct hs_cursor from(struct hs_cursor table, u64 offset)
{
	hs_cursor_bytes(&table, offset);
	return table;
}

static u64 header_word(struct hs_cursor table, u64 index)
{
	table = from(table, HEADER_BYTES + index * sizeof(u64));
	return hs_cursor_u64(&table);
}

static const struct layout *layout_of(struct hs_cursor table)
{
	u32 magic = hs_cursor_u32(&table);
	u16 padding = hs_cursor_u16(&table);
	u8 pointer_bytes = hs_cursor_u16(&table) >> 8;

	for (size_t i = 0; !padding && pointer_bytes == sizeof(u64) && i < G_N_ELEMENTS(layouts);
	     i++)
		if (layouts[i].magic == magic)
			return &layouts[i];
	return NULL;
}

static struct hs_cursor subtable(struct hs_cursor table, u8 word)
{
	return word ? from(table, header_word(table, word)) : table;
}

static struct hs_cursor list_of(struct hs_cursor table, const struct layout *layout)
{
	return layout->list_word ? subtable(table, layout->list_word)
				 : from(table, HEADER_BYTES + sizeof(u64));
}

static bool add_functions(struct hs_cursor table, const struct layout *layout, u64 text,
			  GArray *extents)
{
	struct hs_cursor names = subtable(table, layout->names_word);
	struct hs_cursor records = subtable(table, layout->list_word),
			 list = list_of(table, layout);
	u64 base = layout->field_bytes == sizeof(u32) ? text : 0, count = header_word(table, 0);
	u64 start = hs_cursor_integer(&list, layout->field_bytes);

	for (u64 i = 0; i < count; i++) {
		struct hs_cursor record =
			from(records, hs_cursor_integer(&list, layout->field_bytes));
		u64 end = hs_cursor_integer(&list, layout->field_bytes);
		u64 entry = hs_cursor_integer(&record, layout->field_bytes);
		struct hs_cursor name = from(names, hs_cursor_u32(&record));
		struct hs_extent extent = { base + start, base + end, hs_cursor_string(&name),
					    GO_RANK };

		if (list.overrun || record.overrun || name.overrun || entry != start ||
		    extent.end < extent.start)
			return false;
		if (*extent.name && end > start)
			g_array_append_val(extents, extent);
		start = end;
	}
	return count;
}

bool hs_go_table_add_functions(struct hs_cursor table, u64 text, GArray *extents)
{
	const struct layout *layout = layout_of(table);
	u32 before = extents->len;

	if (layout && (text || layout->field_bytes == sizeof(u64)) &&
	    add_functions(table, layout, text, extents))
		return true;
	g_array_set_size(extents, before);
	return false;
}

/* Not the start of .text: C code may come first. */
static u64 text_address(const struct hs_elf_file *file, u64 table_address)
{
	GElf_Shdr module;

	return hs_elf_pointer_at(file,
				 gelf_getshdr(hs_elf_section_named(file, ".go.module"), &module)
					 ? module.sh_addr + MODULE_TEXT_WORD * sizeof(u64)
					 : table_address + HEADER_BYTES + TEXT_WORD * sizeof(u64));
}

static struct hs_go_table search_section(const struct hs_elf_file *file, Elf_Scn *section,
					 GArray *extents)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getshdr(section, &header))
		return (struct hs_go_table){};
	for (u64 at = 0; at < data->d_size; at += sizeof(u64)) {
		struct hs_go_table table = {
			.bytes = from(hs_cursor_over(data->d_buf, data->d_size), at)
		};

		if (!layout_of(table.bytes))
			continue;
		table.text = text_address(file, header.sh_addr + at);
		if (hs_go_table_add_functions(table.bytes, table.text, extents))
			return table;
	}
	return (struct hs_go_table){};
}

static struct hs_go_table search_file(const struct hs_elf_file *file, GArray *extents)
{
	Elf_Scn *own = hs_elf_section_named(file, ".gopclntab")
			       ?: hs_elf_section_named(file, ".data.rel.ro.gopclntab");

	if (!own && !hs_elf_section_named(file, ".go.buildinfo") &&
	    !hs_elf_section_named(file, ".note.go.buildid"))
		return (struct hs_go_table){};
	/* In a position-independent file, the C linker joins the table with other data. */
	return search_section(file, own ?: hs_elf_section_named(file, ".data.rel.ro"), extents);
}

void hs_elf_add_go_functions(const struct hs_elf_file *file, GArray *extents)
{
	search_file(file, extents);
}

struct hs_go_table hs_elf_go_table(const struct hs_elf_file *file)
{
	g_autoptr(GArray) unused = hs_extents_new();

	return search_file(file, unused);
}

static u64 list_field(struct hs_cursor list, const struct layout *layout, u64 index)
{
	list = from(list, index * layout->field_bytes);
	return hs_cursor_integer(&list, layout->field_bytes);
}

/* Pairs of a change of the value, from -1, and the bytes of code for which it then holds. */
static bool value_at(struct hs_cursor pairs, u64 distance, s32 *found)
{
	u32 value = -1;

	for (u64 end = 0; end <= distance; end += hs_cursor_varint(&pairs)) {
		u64 change = hs_cursor_delta(&pairs);

		if (!change && (end || pairs.overrun))
			return false;
		value += change;
	}
	*found = value;
	return *found >= 0;
}

bool hs_go_frame_at(const struct hs_go_table *table, u64 address, struct hs_go_frame *frame)
{
	const struct layout *layout = layout_of(table->bytes);

	if (!layout)
		return false;
	struct hs_cursor list = list_of(table->bytes, layout);
	u64 wanted = address - (layout->field_bytes == sizeof(u32) ? table->text : 0);
	u64 count = MIN(header_word(table->bytes, 0), hs_cursor_left(&list));
	u64 next = hs_bisect(i, 0, count + 1, list_field(list, layout, 2 * i) > wanted);

	if (!next || next > count)
		return false;
	struct hs_cursor record = from(subtable(table->bytes, layout->list_word),
				       list_field(list, layout, 2 * next - 1));
	struct hs_cursor flags = from(record, layout->flags_at);
	u64 entry = hs_cursor_integer(&record, layout->field_bytes);
	struct hs_cursor name =
		from(subtable(table->bytes, layout->names_word), hs_cursor_u32(&record));

	hs_cursor_u64(&record); /* the size of its arguments, and where it defers */
	u32 sizes = hs_cursor_u32(&record);

	frame->name = hs_cursor_string(&name);
	frame->changes_stack = layout->flags_at && hs_cursor_u8(&flags) & WRITES_STACK_POINTER;
	return sizes && value_at(from(subtable(table->bytes, layout->values_word), sizes),
				 wanted - entry, &frame->size);
}
