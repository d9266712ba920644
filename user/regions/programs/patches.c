#include "regions/programs/patches.h"

#include "tracee/program_code.h"

#define ANNEX_BYTES (2 * ENGINE_PAGE)
#define LOWEST_ADDRESS 0x10000
#define LONGEST_STUB 128
#define LONGEST_BLOCK 1024
#define LONGEST_LOOP 2048
#define UNROLLED_BYTES 4096
#define LONGEST_INSTRUCTION 15
#define MOST_TAIL_BYTES (2 << 20)
#define UNNOTICED_SHARE 0.002 /* of the instructions, for a probe */
#define TOLERABLE_SHARE 0.015 /* likewise, where it saves a long tail */

enum {
	RUNS = 1, /* up to the stage */
	RUNS_IN_REGION = 2, /* or in its warm-up */
	IS_ENTERED = 4,
	IS_PATCHED = 8,
};

struct patcher {
	struct hs_window *window;
	struct hs_patches *patches;
	GHashTable *uses; /* by page: the flags above, for each byte */
};

static u8 *use_of(struct patcher *patcher, u64 address)
{
	void *page = GSIZE_TO_POINTER(address & -ENGINE_PAGE);
	u8 *uses = g_hash_table_lookup(patcher->uses, page);

	if (!uses)
		g_hash_table_insert(patcher->uses, page, uses = g_malloc0(ENGINE_PAGE));
	return &uses[address % ENGINE_PAGE];
}

static void mark_stage(struct patcher *patcher, u32 stage)
{
	hs_for_each(const struct hs_window_block, block, patcher->window->blocks) {
		if (!block->executions[stage] || (stage && block->executions[stage - 1]))
			continue;
		*use_of(patcher, block->address) |= IS_ENTERED;
		for (u32 byte = 0; byte < block->size; byte++)
			*use_of(patcher, block->address + byte) |=
				RUNS | (stage ? 0 : RUNS_IN_REGION);
	}
	patcher->patches->stage = stage;
}

/* Whether the bytes are in the program, never data, and free of the uses in @barred. */
static bool can_change(struct patcher *patcher, u64 address, size_t size, u8 barred)
{
	for (u64 at = address; at < address + size; at++) {
		const struct hs_window_page *page = hs_window_page_at(patcher->window, at);

		if (!page || !page->contents || page->stage > patcher->patches->stage ||
		    page->data_lines >> (at % ENGINE_PAGE / ENGINE_LINE) & 1 ||
		    *use_of(patcher, at) & (barred | IS_PATCHED))
			return false;
	}
	return true;
}

static bool takes_jump(struct patcher *patcher, u64 address, u8 barred)
{
	return can_change(patcher, address, 1, barred) &&
	       can_change(patcher, address + 1, HS_JUMP_BYTES - 1, barred | IS_ENTERED);
}

static void patch(struct patcher *patcher, u64 address, u64 target,
		  void (*emit)(struct hs_assembly *out, u64 target))
{
	struct hs_assembly jump = { .address = address };

	emit(&jump, target);
	hs_window_patch(patcher->window, address, jump.code.data, jump.code.size);
	for (size_t i = 0; i < jump.code.size; i++)
		*use_of(patcher, address + i) |= IS_PATCHED;
	hs_buffer_release(&jump.code);
}

static bool is_free(const struct patcher *patcher, u64 address, u64 size)
{
	const GArray *annexes = patcher->patches->annexes;

	hs_for_each(const struct hs_annex, annex, annexes)
		if (address < annex->address + annex->size && annex->address < address + size)
			return false;
	for (u64 at = address; at < address + size; at += ENGINE_PAGE)
		if (hs_window_page_at(patcher->window, at))
			return false;
	return true;
}

/* The program holds only the pages that it uses, so there is room close to any. */
static struct hs_annex *add_annex(struct patcher *patcher, u64 near, u64 size)
{
	GArray *annexes = patcher->patches->annexes;
	struct hs_annex annex = { .address = MAX(near & -ENGINE_PAGE, LOWEST_ADDRESS),
				  .size = size };

	while (!is_free(patcher, annex.address, size))
		annex.address += ENGINE_PAGE;
	g_array_append_val(annexes, annex);
	return &g_array_index(annexes, struct hs_annex, annexes->len - 1);
}

static struct hs_annex *annex_near(struct patcher *patcher, u64 address)
{
	GArray *annexes = patcher->patches->annexes;

	hs_for_each(struct hs_annex, annex, annexes)
		if (annex->size == ANNEX_BYTES &&
		    annex->contents.size + LONGEST_STUB <= annex->size &&
		    llabs((s64)(annex->address - address)) < HS_JUMP_REACH)
			return annex;
	return add_annex(patcher, address, ANNEX_BYTES);
}

/* Takes @stub, puts it at the end of the annex near @from, and makes @from jump to it. */
static void jump_to_stub(struct patcher *patcher, u64 from, struct hs_assembly *stub)
{
	struct hs_annex *annex = annex_near(patcher, from);

	patch(patcher, from, annex->address + annex->contents.size, hs_arch_emit_jump);
	hs_buffer_bytes(&annex->contents, stub->code.data, stub->code.size);
	hs_buffer_release(&stub->code);
}

/* How many bytes the first instructions of @code take, if that is @least or more; else 0. */
static u32 movable_size(const u8 *code, size_t size, u32 least)
{
	u32 at = 0;

	while (at < least) {
		struct hs_decoded next = hs_arch_decode_at(code + at, size - at, 0);

		if (!next.size ||
		    next.is_call) /* from a copy, an exception would find no handler */
			return 0;
		at += next.size;
	}
	return at;
}

/* Where every byte runs, room for two jumps is made by moving the start of a block away. */
static u64 make_hole(struct patcher *patcher, u64 near)
{
	hs_for_each(const struct hs_window_block, block, patcher->window->blocks) {
		u8 code[2 * HS_JUMP_BYTES + LONGEST_INSTRUCTION];

		if (llabs((s64)(block->address + HS_JUMP_BYTES - near)) >= HS_SHORT_JUMP_REACH ||
		    block->size < 2 * HS_JUMP_BYTES + HS_INPUT_BYTES)
			continue;
		size_t size = hs_window_copy(patcher->window, block->address, code,
					     MIN(block->size - HS_INPUT_BYTES, sizeof(code)));
		struct hs_probe moved = { .code = code,
					  .start = block->address,
					  .copies = 1,
					  .size = movable_size(code, size, 2 * HS_JUMP_BYTES) };

		if (!moved.size || !can_change(patcher, moved.start, 1, 0) ||
		    !can_change(patcher, moved.start + 1, moved.size - 1, IS_ENTERED))
			continue;
		const struct hs_annex *annex = annex_near(patcher, near);
		struct hs_assembly stub = { .address = annex->address + annex->contents.size };

		hs_arch_emit_probe(&stub, &moved);
		if (!stub.has_failed) {
			jump_to_stub(patcher, moved.start, &stub);
			return moved.start + HS_JUMP_BYTES;
		}
		hs_buffer_release(&stub.code);
	}
	return 0;
}

/* Padding is best: a simulator that rounds otherwise may take a path that the engine did not. */
static u64 find_hole(struct patcher *patcher, u64 near)
{
	u64 best = 0;

	for (u64 at = near - HS_SHORT_JUMP_REACH; at < near + HS_SHORT_JUMP_REACH; at++) {
		u8 code[LONGEST_INSTRUCTION];
		size_t size = hs_window_copy(patcher->window, at, code, sizeof(code));

		if (!can_change(patcher, at, HS_JUMP_BYTES, RUNS))
			continue;
		if (*use_of(patcher, at - 1) & RUNS && hs_arch_is_padding(code, size))
			return at;
		best = at;
	}
	return best;
}

static bool patch_through_hole(struct patcher *patcher, u64 address, u32 site)
{
	u64 hole = find_hole(patcher, address) ?: make_hole(patcher, address);
	struct hs_assembly stub = {};

	if (!hole)
		return false;
	hs_arch_emit_input_stub(&stub, site);
	jump_to_stub(patcher, hole, &stub);
	patch(patcher, address, hole, hs_arch_emit_short_jump);
	return true;
}

/* Where there is no hole to be had, the jump takes the place of the instructions before the input.
 */
static bool patch_over_lead_in(struct patcher *patcher, const struct hs_window_input *input,
			       u32 site)
{
	u64 end = input->address + hs_arch_input_size(input->input.kind), start = input->address;
	u8 code[LONGEST_BLOCK];

	while (start + sizeof(code) > end && !(*use_of(patcher, start) & IS_ENTERED))
		start--;
	size_t size = hs_window_copy(patcher->window, start, code, input->address - start), at = 0;

	for (u32 next; (next = hs_arch_decode_at(code + at, size - at, 0).size) &&
		       start + at + next + HS_JUMP_BYTES <= end;)
		at += next;
	const struct hs_annex *annex = annex_near(patcher, start + at);
	struct hs_assembly stub = { .address = annex->address + annex->contents.size };

	hs_arch_emit_probe(&stub, &(struct hs_probe){ .code = code + at,
						      .start = start + at,
						      .size = size - at,
						      .copies = 1 });
	if (stub.has_failed || start + at + HS_JUMP_BYTES > end ||
	    !takes_jump(patcher, start + at, 0)) {
		hs_buffer_release(&stub.code);
		return false;
	}
	stub.code.size -= HS_JUMP_BYTES; /* which leads back to the input */
	hs_arch_emit_input_stub(&stub, site);
	jump_to_stub(patcher, start + at, &stub);
	return true;
}

static int patch_inputs(struct patcher *patcher, struct hs_err *err)
{
	struct hs_patches *patches = patcher->patches;

	for (u32 i = 0; i < patches->inputs; i++) {
		const struct hs_window_input *input = hs_window_input_at(patcher->window, i);
		u64 *site = hs_u64map_at(&patches->sites, input->address);

		if (*site)
			continue;
		*site = patches->sites.count;
		if (!patch_through_hole(patcher, input->address, *site) &&
		    !patch_over_lead_in(patcher, input, *site))
			return hs_fail(err, ENOSPC, NULL,
				       "its input at 0x%" PRIx64 " has no room for a jump",
				       input->address);
	}
	return 0;
}

static bool exit_at_new_code(struct patcher *patcher)
{
	hs_for_each(const struct hs_window_block, block, patcher->window->blocks) {
		struct hs_assembly stub = {};

		if (!block->executions[patcher->patches->stage] || block->executions[0] ||
		    !takes_jump(patcher, block->address, RUNS_IN_REGION) ||
		    hs_window_page_at(patcher->window, block->address)->is_rewritten)
			continue;
		hs_arch_emit_exit_stub(&stub);
		jump_to_stub(patcher, block->address, &stub);
		return true;
	}
	return false;
}

struct candidate {
	u64 start;
	u32 size, copies;
	double passes; /* up to the region's end */
	u32 stage; /* in which it is passed next */
};

static u64 executions_at(const struct hs_window *window, u32 index, u64 address, u32 stage)
{
	u64 executions = 0;

	for (u32 i = index + 1;
	     i-- && hs_window_block_at(window, i)->address + LONGEST_BLOCK > address;) {
		const struct hs_window_block *block = hs_window_block_at(window, i);

		executions += address - block->address < block->size ? block->executions[stage] : 0;
	}
	return executions;
}

/* The first instructions of the block; and the loop that it ends, unrolled. */
static void add_candidates(struct patcher *patcher, u32 index, u32 stages, GArray *candidates)
{
	const struct hs_window *window = patcher->window;
	const struct hs_window_block *block = hs_window_block_at(window, index);
	struct candidate places[2] = { { .start = block->address, .copies = 1 } };
	u8 code[LONGEST_BLOCK];
	size_t size = hs_window_copy(window, block->address, code, MIN(block->size, sizeof(code)));
	struct hs_decoded last = { .size = 1 };

	for (size_t at = 0; at < size && last.size;) {
		last = hs_arch_decode_at(code + at, size - at, block->address + at);
		at += last.size;
	}
	places->size = movable_size(code, size, HS_JUMP_BYTES);
	u64 span = block->address + size - last.target;

	if (last.target && span && span <= LONGEST_LOOP)
		places[1] = (struct candidate){ last.target, span, UNROLLED_BYTES / span, 0, 0 };
	for (struct candidate *place = places; place < places + 2; place++) {
		u64 before = executions_at(window, index, place->start, 0);

		place->stage = hs_bisect(
			stage, 1, stages,
			executions_at(window, index, place->start, stage) - before > place->copies);
		place->passes = (double)before / MAX(place->copies, 1);
		if (place->size && place->stage < stages && takes_jump(patcher, place->start, 0))
			g_array_append_vals(candidates, place, 1);
	}
}

/* Unrolling changes what caches and predictors see, so it is only for where a probe would show. */
static int by_disturbance(const void *left, const void *right, void *unnoticed_passes)
{
	const struct candidate *a = left, *b = right;
	double unnoticed = *(double *)unnoticed_passes;

	return HS_COMPARE(a->passes + (a->copies > 1) * unnoticed,
			  b->passes + (b->copies > 1) * unnoticed);
}

static bool place_probe(struct patcher *patcher, const struct candidate *place, const u64 *markers)
{
	struct hs_patches *patches = patcher->patches;
	u8 code[LONGEST_LOOP];
	g_autoptr(GArray) moved = g_array_new(false, false, sizeof(struct hs_moved_instruction));
	struct hs_probe probe = { .code = code,
				  .start = place->start,
				  .size = place->size,
				  .copies = place->copies,
				  .moved = moved };

	for (u32 i = 0; i < patches->inputs; i++)
		if (hs_window_input_at(patcher->window, i)->address - place->start < place->size)
			return false;
	if (hs_window_copy(patcher->window, place->start, code, place->size) != place->size)
		return false;
	/* The count has a page to itself: a store near code makes a CPU flush its pipeline. */
	struct hs_annex *annex =
		add_annex(patcher, place->start, 2 * ENGINE_PAGE + 4 * (u64)UNROLLED_BYTES);
	struct hs_assembly out = { .address = annex->address };

	probe.passes = annex->address + annex->size - ENGINE_PAGE;
	hs_arch_emit_probe(&out, &probe);
	annex->contents = out.code;
	if (!out.has_failed) {
		patch(patcher, place->start, annex->address, hs_arch_emit_jump);
		patches->probe = annex->address;
		patches->passes = probe.passes;
		patches->stage = place->stage;
		for (int role = 0; role <= ENGINE_END; role++)
			hs_probe_aliases(&probe, markers[role], patches->markers[role]);
		return true;
	}
	g_array_set_size(patches->annexes, patches->annexes->len - 1);
	return false;
}

/* At a place that is passed again within the first @stages; unless @may_show, at a rare one. */
static bool exit_by_probe(struct patcher *patcher, const u64 *markers, u32 stages, bool may_show)
{
	const struct hs_window *window = patcher->window;
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
	double unnoticed_passes = UNNOTICED_SHARE / HS_PROBE_INSTRUCTIONS *
				  (window->reached[ENGINE_END].totals.instructions -
				   window->reached[ENGINE_OPEN].totals.instructions);

	for (u32 i = 0; i < window->blocks->len; i++)
		add_candidates(patcher, i, stages, candidates);
	g_array_sort_with_data(candidates, by_disturbance, &unnoticed_passes);
	hs_for_each(const struct candidate, place, candidates)
		if ((may_show ||
		     place->passes <= TOLERABLE_SHARE / UNNOTICED_SHARE * unnoticed_passes) &&
		    place_probe(patcher, place, markers))
			return true;
	return false;
}

/* Whether the tail up to @stage would make the program much larger. */
static bool is_dear(const struct hs_window *window, u32 stage)
{
	return window->stage_bytes[stage] > window->stage_bytes[0] + MOST_TAIL_BYTES;
}

static int patch_exit(struct patcher *patcher, const u64 *markers, bool prefers_probe,
		      struct hs_err *err)
{
	const struct hs_window *window = patcher->window;
	u32 inputs = window->inputs->len;
	bool ends_at_input =
		inputs && hs_window_input_at(window, inputs - 1)->input.outcome == ENGINE_EXITS;

	patcher->patches->inputs = inputs - ends_at_input;
	mark_stage(patcher, 0);
	for (u32 stage = 1; stage < window->stages; stage++) {
		mark_stage(patcher, stage);
		if ((prefers_probe || is_dear(window, stage)) &&
		    exit_by_probe(patcher, markers, stage,
				  prefers_probe && stage + 1 == window->stages))
			return 0;
		if (ends_at_input && stage + 1 == window->stages) {
			patcher->patches->inputs = inputs;
			return 0;
		}
		if (!prefers_probe && exit_at_new_code(patcher))
			return 0;
	}
	return exit_by_probe(patcher, markers, window->stages, true)
		       ? 0
		       : hs_fail(err, ENOSPC, NULL, "its code has no room for an exit");
}

/* A program that leaves its path must not reach the kernel. */
static void disarm_syscalls(struct patcher *patcher)
{
	GHashTableIter iterator;
	struct hs_window_page *page;

	g_hash_table_iter_init(&iterator, patcher->window->pages);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&page)) {
		for (u64 at = page->address;
		     page->holds_code && page->contents && at < page->address + ENGINE_PAGE; at++) {
			u8 code[HS_INPUT_BYTES] = { page->contents[at - page->address] };

			if (at + 1 < page->address + ENGINE_PAGE)
				code[1] = page->contents[at + 1 - page->address];
			if (hs_arch_disarm_syscall(code) &&
			    can_change(patcher, at, sizeof(code), RUNS))
				hs_window_patch(patcher->window, at, code, sizeof(code));
		}
	}
}

/* A simulator that is built on Valgrind would answer them, and the program then take another path.
 */
static void hide_valgrind_requests(struct hs_window *window)
{
	hs_for_each(const struct hs_window_block, block, window->blocks) {
		u8 code[LONGEST_BLOCK];
		size_t size = hs_window_copy(window, block->address, code,
					     MIN(block->size, sizeof(code)));

		if (hs_arch_hide_valgrind_requests(code, size))
			hs_window_patch(window, block->address, code, size);
	}
}

static void clear_annex(void *annex)
{
	hs_buffer_release(&((struct hs_annex *)annex)->contents);
}

int hs_patches_make(struct hs_window *window, const u64 markers[ENGINE_END + 1], bool prefers_probe,
		    struct hs_patches *patches, struct hs_err *err)
{
	g_autoptr(GHashTable) uses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct patcher patcher = { window, patches, uses };

	patches->annexes = g_array_new(false, false, sizeof(struct hs_annex));
	g_array_set_clear_func(patches->annexes, clear_annex);
	for (int role = 0; role <= ENGINE_END; role++)
		patches->markers[role] = g_array_append_vals(g_array_new(false, false, sizeof(u64)),
							     &markers[role], 1);
	hide_valgrind_requests(window);
	int ret = patch_exit(&patcher, markers, prefers_probe, err) ?: patch_inputs(&patcher, err);

	disarm_syscalls(&patcher);
	return ret;
}

void hs_patches_release(struct hs_patches *patches)
{
	hs_u64map_release(&patches->sites);
	g_clear_pointer(&patches->annexes, g_array_unref);
	for (int role = 0; role <= ENGINE_END; role++)
		g_clear_pointer(&patches->markers[role], g_array_unref);
}
