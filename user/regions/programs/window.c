#include "regions/programs/window.h"

#include "base/buffer.h"
#include "base/u64map.h"
#include "regions/programs/engine.h"

/* With more, a page takes little more room than its lines, and far fewer instructions to place. */
#define MOST_LOOSE_LINES 32

struct reader {
	struct hs_window *window;
	struct hs_u64map blocks; /* by address: its index, from 1 */
	u64 bytes;
	bool has_started, is_closed;
};

static void free_page(void *page)
{
	g_free(((struct hs_window_page *)page)->patched);
	g_free(((struct hs_window_page *)page)->assembled);
	g_free(page);
}

static void clear_input(void *input)
{
	g_clear_pointer(&((struct hs_window_input *)input)->writes, g_array_unref);
}

struct hs_window_page *hs_window_page_at(const struct hs_window *window, u64 address)
{
	return g_hash_table_lookup(window->pages, GSIZE_TO_POINTER(address & -ENGINE_PAGE));
}

static GArray *writes_of(struct hs_window_input *input)
{
	if (!input->writes)
		input->writes = g_array_new(false, false, sizeof(struct hs_window_write));
	return input->writes;
}

static void add_page(struct hs_window *window, const struct engine_record *record,
		     const u8 *contents)
{
	struct hs_window_page *page = hs_window_page_at(window, record->a);

	if (!page) {
		page = g_new(struct hs_window_page, 1);
		*page = (struct hs_window_page){ .address = record->a,
						 .contents = record->size ? contents : NULL,
						 .has_data = !hs_is_zero(contents, record->size),
						 .stage = window->stages };
		g_hash_table_insert(window->pages, GSIZE_TO_POINTER(record->a), page);
		return;
	}
	/* It was mapped anew, before that input wrote anything to it. */
	u64 index = record->b - hs_window_input_at(window, 0)->number;

	page->is_rewritten = true;
	g_array_prepend_vals(writes_of(hs_window_input_at(window, index)),
			     &(struct hs_window_write){ record->a, ENGINE_PAGE, contents }, 1);
}

static void add_line(struct hs_window *window, u64 address, const u8 *contents)
{
	struct hs_window_page *page = hs_window_page_at(window, address);

	if (hs_is_zero(contents, ENGINE_LINE))
		return;
	page->has_data = true;
	page->given_lines += !window->stages;
	g_array_append_vals(window->loose_lines,
			    &(struct hs_loose_line){ address, contents, window->stages }, 1);
}

static void add_block(struct reader *reader, const struct engine_record *record)
{
	struct hs_window *window = reader->window;
	u64 *index = hs_u64map_at(&reader->blocks, record->a);

	if (!*index) {
		g_array_append_vals(window->blocks,
				    &(struct hs_window_block){ .address = record->a }, 1);
		*index = window->blocks->len;
	}
	struct hs_window_block *block = hs_window_block_at(window, *index - 1);

	block->size = MAX(block->size, (u32)record->b);
	block->ran_before |= !!(record->b & ENGINE_RAN_BEFORE);
	block->executions[MIN(window->stages, HS_MOST_STAGES - 1)] += record->c;
}

static void add_input(struct hs_window *window, const struct engine_record *record,
		      const u8 *payload)
{
	struct hs_window_input input = { .number = record->a, .address = record->b };

	memcpy(&input.input, payload, sizeof(input.input));
	if (record->size > sizeof(input.input))
		input.registers = payload + sizeof(input.input);
	g_array_append_val(window->inputs, input);
}

static void take_record(struct reader *reader, const struct engine_record *record,
			const u8 *payload)
{
	struct hs_window *window = reader->window;

	switch (record->kind) {
	case ENGINE_OPENED:
		memcpy(&window->registers, payload, sizeof(window->registers));
		window->lines_seen = record->a;
		window->dirty_lines_seen = record->b;
		break;
	case ENGINE_PAGE_CONTENTS:
		add_page(window, record, payload);
		reader->bytes += record->size;
		break;
	case ENGINE_LINE_CONTENTS:
		add_line(window, record->a, payload);
		reader->bytes += record->size;
		break;
	case ENGINE_PAGE_USE:
		hs_window_page_at(window, record->a)->data_lines = record->b;
		hs_window_page_at(window, record->a)->is_rewritten |= !!record->c;
		break;
	case ENGINE_LINE_USE:
		if (!window->stages)
			g_array_append_vals(
				window->lines,
				&(struct hs_window_line){ record->a, record->b, record->c }, 1);
		break;
	case ENGINE_INPUT:
		add_input(window, record, payload);
		break;
	case ENGINE_WRITTEN:
		g_array_append_vals(writes_of(hs_window_input_at(window, window->inputs->len - 1)),
				    &(struct hs_window_write){ record->a, record->size, payload },
				    1);
		break;
	case ENGINE_REACHED:
		reader->has_started |= record->a == ENGINE_START && !window->stages;
		window->reached[record->a].execution = record->b;
		memcpy(&window->reached[record->a].totals, payload, sizeof(struct engine_totals));
		break;
	case ENGINE_BLOCK:
		add_block(reader, record);
		break;
	case ENGINE_STAGE:
		window->stage_bytes[window->stages++] = reader->bytes;
		break;
	default:
		reader->is_closed = record->kind == ENGINE_CLOSED;
	}
}

HS_DEFINE_ORDER(by_address, struct hs_window_block, HS_COMPARE(a->address, b->address))

static void mark_code(struct hs_window *window)
{
	g_array_sort(window->blocks, by_address);
	for (u32 i = 0; i < 2 * window->blocks->len; i++) {
		const struct hs_window_block *block = hs_window_block_at(window, i / 2);
		struct hs_window_page *page =
			hs_window_page_at(window, block->address + i % 2 * (block->size - 1));

		if (page)
			page->holds_code = true;
	}
}

static void assemble_pages(struct hs_window *window)
{
	u32 kept = 0;

	hs_for_each(const struct hs_loose_line, line, window->loose_lines) {
		struct hs_window_page *page = hs_window_page_at(window, line->address);

		if (!page->holds_code && page->given_lines <= MOST_LOOSE_LINES) {
			g_array_index(window->loose_lines, struct hs_loose_line, kept++) = *line;
			continue;
		}
		page->contents = page->assembled = page->assembled ?: g_malloc0(ENGINE_PAGE);
		memcpy(page->assembled + line->address % ENGINE_PAGE, line->contents, ENGINE_LINE);
	}
	g_array_set_size(window->loose_lines, kept);
}

struct hs_window *hs_window_read(int fd)
{
	hs_auto(hs_window) struct hs_window *window = g_new(struct hs_window, 1);
	struct reader reader = { .window = window };
	struct engine_record record;
	const u8 *payload;

	*window = (struct hs_window){
		.pages = g_hash_table_new_full(NULL, NULL, NULL, free_page),
		.blocks = g_array_new(false, false, sizeof(struct hs_window_block)),
		.inputs = g_array_new(false, false, sizeof(struct hs_window_input)),
		.lines = g_array_new(false, false, sizeof(struct hs_window_line)),
		.loose_lines = g_array_new(false, false, sizeof(struct hs_loose_line)),
		.file = g_mapped_file_new_from_fd(fd, false, NULL),
	};
	g_array_set_clear_func(window->inputs, clear_input);
	if (!window->file)
		return NULL;
	struct hs_cursor records = hs_cursor_over(g_mapped_file_get_contents(window->file),
						  g_mapped_file_get_length(window->file));

	while (hs_engine_next_record(&records, &record, &payload))
		take_record(&reader, &record, payload);
	hs_u64map_release(&reader.blocks);
	mark_code(window);
	assemble_pages(window);
	return reader.has_started && reader.is_closed ? g_steal_pointer(&window) : NULL;
}

void hs_window_free(struct hs_window *window)
{
	if (!window)
		return;
	g_hash_table_unref(window->pages);
	g_array_unref(window->blocks);
	g_array_unref(window->inputs);
	g_array_unref(window->lines);
	g_array_unref(window->loose_lines);
	g_clear_pointer(&window->file, g_mapped_file_unref);
	g_free(window);
}

size_t hs_window_copy(const struct hs_window *window, u64 address, void *bytes, size_t size)
{
	const struct hs_window_page *page;
	size_t done = 0;

	for (size_t part;
	     done < size && (page = hs_window_page_at(window, address + done)) && page->contents;
	     done += part) {
		u64 offset = address + done - page->address;

		part = MIN(size - done, ENGINE_PAGE - offset);
		memcpy((u8 *)bytes + done, page->contents + offset, part);
	}
	return done;
}

void hs_window_patch(struct hs_window *window, u64 address, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		struct hs_window_page *page = hs_window_page_at(window, address + i);

		if (!page || !page->contents)
			continue;
		page->patched = page->patched ?: g_memdup2(page->contents, ENGINE_PAGE);
		page->patched[address + i - page->address] = ((const u8 *)bytes)[i];
	}
}
