#include "regions/programs/threaded/probe.h"

#include <math.h>

#define LONGEST_BLOCK 1024 /* bytes */
#define LONGEST_LOOP 1024
#define MOST_COPIES 64
#define MOST_UNROLLED_BYTES 8192
#define SPIN_REACH 64
#define NEAR 4096
/* Costs are shares of the region's time. */
#define ATOMIC_INSTRUCTIONS 100 /* take as long as a count that moves between cores */
#define COARSENESS 0.25 /* of a batch for each thread, by which an interleaving moves the end */
#define UNROLLING_COST 0.01 /* of the most bytes, to the branch predictor and the caches */
#define MOVING_COST 0.001
#define BURST_COST 0.005 /* for each doubling of the passes' rate at a boundary, over the usual */
#define DELAY_COST 0.015 /* of a boundary that moves by a good part of the region */
#define DISTANCE_COST 0.01 /* code far from the marker may be another thread's, in another run */

struct candidate {
	struct hs_probe_place place;
	double cost;
};

struct chooser {
	const struct hs_survey *survey;
	const u64 *markers;
	struct hs_mapped_code code;
	GArray *spins; /* addresses of blocks */
	GArray *candidates;
};

static u32 first_block_from(const struct hs_window *window, u64 address)
{
	return hs_bisect(i, 0, window->blocks->len,
			 hs_window_block_at(window, i)->address >= address);
}

/* Of one instruction. */
static double executions(const struct chooser *chooser, u64 address, enum engine_survey_stage from,
			 enum engine_survey_stage to)
{
	const struct hs_window *window = &chooser->survey->window;
	u64 sum = 0;

	for (u32 i = first_block_from(window, address + 1); i--;) {
		const struct hs_window_block *block = hs_window_block_at(window, i);

		if (address - block->address >= LONGEST_BLOCK)
			break;
		if (address - block->address < block->size)
			sum += block->executions[to] - block->executions[from];
	}
	return (double)sum;
}

/* An unrolled loop passes its probe each time that it is entered, and after its last copy. */
static double passes(const struct chooser *chooser, const struct hs_probe_place *place,
		     enum engine_survey_stage from, enum engine_survey_stage to)
{
	double turns = executions(chooser, place->address, from, to);

	return MIN(turns, turns / place->copies +
				  executions(chooser, place->address + place->size, from, to));
}

static double length_of(const struct hs_survey *survey)
{
	return (double)MAX(
		survey->instructions[ENGINE_AT_END] - survey->instructions[ENGINE_AT_START], 1);
}

/*
 * The boundaries move to the next full batch, which must come by the stages @start_by and @end_by.
 * Each thread may also be left with part of one, so there must be passes to spare.
 */
static void choose_batch(const struct chooser *chooser, struct hs_probe_place *place,
			 enum engine_survey_stage start_by, enum engine_survey_stage end_by)
{
	double threads = chooser->survey->registers->len;
	double at_start = passes(chooser, place, ENGINE_AT_START, start_by);
	double cheapest =
		sqrt(COARSENESS * threads * length_of(chooser->survey) / ATOMIC_INSTRUCTIONS);
	double batch = passes(chooser, place, ENGINE_AT_START, ENGINE_AT_END) / cheapest;

	/* With one marker for both, no interleaving can put the end before the start. */
	place->marks_start = at_start >= 1;
	batch = MIN(batch, passes(chooser, place, ENGINE_AT_END, end_by));
	batch = MIN(batch, passes(chooser, place, ENGINE_AT_END, ENGINE_AT_TAIL) / (4 * threads));
	place->batch = (u32)MAX(place->marks_start ? MIN(batch, at_start) : batch, 1);
}

/* In passes an instruction. */
static double rate(const struct chooser *chooser, const struct hs_probe_place *place,
		   enum engine_survey_stage from, enum engine_survey_stage to)
{
	const u64 *instructions = chooser->survey->instructions;

	return passes(chooser, place, from, to) /
	       (double)MAX(instructions[to] - instructions[from], 1);
}

/* Code that runs in bursts, or in few of the threads, says little about how far the others are. */
static double burst_cost(const struct chooser *chooser, const struct hs_probe_place *place)
{
	double usual = MAX(passes(chooser, place, ENGINE_AT_START, ENGINE_AT_END), 1) /
		       length_of(chooser->survey);
	double at_start = rate(chooser, place, ENGINE_AT_START, ENGINE_AFTER_START);
	double at_end = rate(chooser, place, ENGINE_AT_END, ENGINE_AFTER_END);

	return BURST_COST * (log2(MAX(at_start / usual, 1)) + log2(MAX(at_end / usual, 1)));
}

static double cost_of(const struct chooser *chooser, const struct hs_probe_place *place)
{
	double count = MAX(passes(chooser, place, ENGINE_AT_START, ENGINE_AT_END), 1);
	double batches = count / place->batch;

	return (HS_SHARED_PROBE_INSTRUCTIONS * count + ATOMIC_INSTRUCTIONS * batches) /
		       length_of(chooser->survey) +
	       COARSENESS * chooser->survey->registers->len / batches + burst_cost(chooser, place);
}

static void consider(struct chooser *chooser, struct hs_probe_place place)
{
	u64 start = chooser->markers[ENGINE_START], end = chooser->markers[ENGINE_END];
	bool delays_start = (start == end || start - place.address < place.size) &&
			    passes(chooser, &place, ENGINE_AT_START, ENGINE_AFTER_START) < 1;
	bool delays_end = passes(chooser, &place, ENGINE_AT_END, ENGINE_AFTER_END) < 1;

	if (passes(chooser, &place, ENGINE_AT_START, ENGINE_AT_END) < 1 ||
	    passes(chooser, &place, ENGINE_AT_END, ENGINE_FAR_AFTER_END) < 1 ||
	    (place.address == end && place.copies == 1))
		return;
	choose_batch(chooser, &place, delays_start ? ENGINE_AT_END : ENGINE_AFTER_START,
		     delays_end ? ENGINE_FAR_AFTER_END : ENGINE_AFTER_END);
	double cost = cost_of(chooser, &place) + MOVING_COST +
		      DELAY_COST * (delays_start + delays_end) +
		      UNROLLING_COST * (place.copies - 1) * place.size / MOST_UNROLLED_BYTES +
		      DISTANCE_COST * (place.address - end + NEAR > 2 * NEAR);

	g_array_append_vals(chooser->candidates, &(struct candidate){ place, cost }, 1);
}

static void consider_block(struct chooser *chooser, const struct hs_window_block *block)
{
	bool spins;
	u64 head = hs_arch_block_target(&chooser->code, block->address, block->size, &spins);
	u64 loop_size = block->address + block->size - head;

	if (spins)
		g_array_append_val(chooser->spins, block->address);
	consider(chooser, (struct hs_probe_place){
				  .address = block->address, .size = HS_JUMP_BYTES, .copies = 1 });
	if (head < chooser->code.address || loop_size < HS_JUMP_BYTES || loop_size > LONGEST_LOOP)
		return;
	for (u32 copies = 2; copies <= MIN(MOST_COPIES, MOST_UNROLLED_BYTES / loop_size);
	     copies *= 2)
		consider(chooser, (struct hs_probe_place){
					  .address = head, .size = loop_size, .copies = copies });
}

/* Sets the size of one that is no loop. */
static bool fits(const struct chooser *chooser, struct hs_probe_place *place)
{
	u32 room = hs_arch_probe_room(&chooser->code, place->address);

	for (u32 i = 0; place->address != chooser->markers[ENGINE_END] && i < chooser->spins->len;
	     i++)
		if (g_array_index(chooser->spins, u64, i) - (place->address - SPIN_REACH) <
		    place->size + 2 * SPIN_REACH)
			return false;
	if (place->copies == 1)
		place->size = room;
	return room && room <= place->size;
}

HS_DEFINE_ORDER(by_cost, struct candidate, HS_COMPARE(a->cost, b->cost))

static void find_candidates(struct chooser *chooser)
{
	const struct hs_window *window = &chooser->survey->window;
	struct hs_mapped_code *code = &chooser->code;

	hs_arch_find_entries(code);
	hs_for_each(const struct engine_registers, thread, chooser->survey->registers)
		*hs_u64map_at(&code->entries, thread->pc) = 1;
	for (u32 i = first_block_from(window, code->address);
	     i < first_block_from(window, code->address + code->size); i++) {
		const struct hs_window_block *block = hs_window_block_at(window, i);

		*hs_u64map_at(&code->entries, block->address) = 1;
		consider_block(chooser, block);
	}
	g_array_sort(chooser->candidates, by_cost);
}

void hs_probe_choose(const struct hs_memory_image *image, const struct hs_survey *survey,
		     const u64 markers[ENGINE_END + 1], struct hs_probe_place *best,
		     struct hs_probe_place *direct)
{
	const struct hs_remote_mapping *mapping =
		hs_memory_image_mapping_at(image, markers[ENGINE_END]);
	g_autoptr(GArray) spins = g_array_new(false, false, sizeof(u64));
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));

	*best = *direct = (struct hs_probe_place){};
	if (!mapping)
		return;
	struct chooser chooser = { survey, markers, hs_mapped_code_of(image, mapping), spins,
				   candidates };

	find_candidates(&chooser);
	/* A counter has been there, so it is known to fit. */
	*direct = (struct hs_probe_place){ .address = markers[ENGINE_END], .copies = 1 };
	choose_batch(&chooser, direct, ENGINE_AFTER_START, ENGINE_AFTER_END);
	while (direct->size < HS_JUMP_BYTES)
		direct->size +=
			hs_arch_decode_at(chooser.code.bytes + (direct->address + direct->size -
								chooser.code.address),
					  LONGEST_BLOCK, 0)
					.size
				?: HS_JUMP_BYTES;
	hs_for_each(struct candidate, candidate, candidates) {
		if (best->address || candidate->cost >= cost_of(&chooser, direct))
			break;
		if (fits(&chooser, &candidate->place))
			*best = candidate->place;
	}
	hs_mapped_code_release(&chooser.code);
}

bool hs_probe_place(struct hs_memory_image *image, const struct hs_probe_place *place,
		    struct hs_placed_probe *placed)
{
	/* A branch of two bytes grows to six, and the count has a page to itself. */
	u64 room = hs_memory_image_room_near(image, place->address,
					     2 * HS_PAGE + 4 * (u64)place->size * place->copies);
	u8 *code = g_malloc(place->size);
	struct hs_assembly stub = { .address = room + HS_PAGE },
			   jump = { .address = place->address };

	placed->address = stub.address + HS_SHARED_PASS_OFFSET;
	placed->marks_start = place->marks_start;
	placed->probe = (struct hs_probe){
		.passes = room,
		.batch = place->batch,
		.code = code,
		.start = place->address,
		.size = place->size,
		.copies = place->copies,
		.moved = g_array_new(false, false, sizeof(struct hs_moved_instruction)),
	};
	hs_memory_image_read(image, place->address, code, place->size);
	hs_arch_emit_probe(&stub, &placed->probe);
	hs_arch_emit_jump(&jump, stub.address);
	bool fits_there = room && !stub.has_failed && !jump.has_failed;

	if (fits_there) {
		hs_memory_image_map_zeros(image, stub.address, stub.code.size);
		hs_memory_image_write(image, stub.address, stub.code.data, stub.code.size);
		hs_memory_image_write(image, place->address, jump.code.data, jump.code.size);
	}
	hs_buffer_release(&stub.code);
	hs_buffer_release(&jump.code);
	return fits_there;
}

void hs_probe_remove(struct hs_memory_image *image, struct hs_placed_probe *placed)
{
	hs_memory_image_write(image, placed->probe.start, placed->probe.code, placed->probe.size);
	g_free((u8 *)placed->probe.code);
	g_array_unref(placed->probe.moved);
}
