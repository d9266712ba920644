#include "code/function.h"

#include "code/instruction.h"

enum {
	STARTS_INSTRUCTION = 1,
	STARTS_BLOCK = 2
};

void hs_function_free(struct hs_function *function)
{
	if (!function)
		return;
	g_free(function->name);
	g_free(function->bytes);
	hs_buffer_release(&function->lines);
	hs_buffer_release(&function->inlines);
	hs_u64map_release(&function->written_inlines);
	if (function->blocks)
		g_array_unref(function->blocks);
	g_free(function);
}

/* One mark per byte, and one past the end. */
static u8 *mark_starts(const struct hs_function *function)
{
	u8 *marks = g_malloc0(function->size + 1);
	struct hs_instruction instruction;

	marks[0] = STARTS_BLOCK;
	for (u64 at = 0; at < function->size; at += instruction.size) {
		if (!hs_instruction_decode(function->bytes + at, function->size - at, &instruction))
			instruction = (struct hs_instruction){ .size = 1, .flow = HS_FLOW_SYSTEM };
		marks[at] |= STARTS_INSTRUCTION;
		if (instruction.flow != HS_FLOW_NEXT)
			marks[at + instruction.size] |= STARTS_BLOCK;
		if (instruction.is_direct && at + instruction.displacement < function->size)
			marks[at + instruction.displacement] |= STARTS_BLOCK;
	}
	return marks;
}

static GArray *find_blocks(const struct hs_function *function)
{
	GArray *blocks = g_array_new(FALSE, FALSE, sizeof(struct hs_block));
	g_autofree u8 *marks = mark_starts(function);

	for (u64 at = 0; at < function->size;) {
		struct hs_block block = { .start = function->start + at };

		do {
			block.size++;
			block.instructions += marks[at++] & STARTS_INSTRUCTION;
		} while (at < function->size && marks[at] != (STARTS_INSTRUCTION | STARTS_BLOCK));
		g_array_append_val(blocks, block);
	}
	return blocks;
}

static int compare_with_block(const void *key, const void *item)
{
	const struct hs_block *block = item;
	u64 offset = *(const u64 *)key;

	return offset < block->start ? -1 : offset - block->start >= block->size;
}

const struct hs_block *hs_function_block_at(struct hs_function *function, u64 offset)
{
	if (!function->bytes)
		return NULL;
	if (!function->blocks)
		function->blocks = find_blocks(function);
	return bsearch(&offset, function->blocks->data, function->blocks->len,
		       sizeof(struct hs_block), compare_with_block);
}
