/*
 * A jump to a stub takes five bytes, and x86 instructions may be shorter. Replacing one instruction
 * is always safe. Replacing several is safe if nothing jumps between them, which is also the test
 * that Linux makes for optimised kprobes (Documentation/trace/kprobes.rst). Direct jumps are
 * searched for; where a jump table may lead is known only in part.
 *
 * Each sampled function is decoded from its start, and given up if a sample or a jump lands inside
 * what was taken for an instruction. The same pass notes loops whose counts a simulator would not
 * repeat: those that spin, that end on a floating-point test, or that depend on addresses.
 */
#include "tracee/markers/places.h"

enum {
	MAX_FUNCTION_BYTES = 1 << 18,
	MAX_STRETCH = 256, /* instructions decoded from a sample outside any known function */
	ENOUGH_FUNCTIONS = 400,
	MAX_SKIPPED_SAMPLES = 16,
	MAX_FLAG_STEPS = 48,
	MAX_SPIN_LOOP = 16, /* instructions */
	MAX_CONVERGING_LOOP = 512, /* instructions */
	POINTER_BITS_REACH = 24, /* instructions in which a branch may depend on them */
};

struct line {
	struct hs_arch_instruction in;
	bool jumped_to, spins, converges, follows_layout;
	u64 samples_before; /* in the function */
	u64 loop_samples;
};

struct function {
	const struct hs_binary *binary;
	const struct hs_code_segment *segment;
	GArray *lines; /* struct line, and an empty one after the last */
	u32 count, number;
	bool whole, has_table;
	enum hs_isa isa;
};

static struct line *line_at(const struct function *function, u32 index)
{
	return &g_array_index(function->lines, struct line, index);
}

static int compare_to_line(const void *address, const void *line)
{
	return HS_COMPARE(*(const u64 *)address, ((const struct line *)line)->in.address);
}

static struct line *find_line(const struct function *function, u64 address)
{
	return bsearch(&address, function->lines->data, function->count, sizeof(struct line),
		       compare_to_line);
}

static bool falls_through(const struct hs_arch_instruction *in)
{
	return in->flow == HS_GOES_NEXT || in->flow == HS_GOES_BRANCH;
}

/* Whether every path from @address overwrites @flags before reading them. */
static bool flags_are_dead(const struct hs_binary *binary, u64 address, u32 flags, int *steps)
{
	struct hs_arch_instruction in;

	while (--*steps > 0 && hs_arch_decode(binary, address, &in) && !(in.flags_read & flags)) {
		flags &= ~in.flags_written;
		if (!flags || in.flow == HS_GOES_INDIRECT_CALL || in.flow == HS_GOES_IMPORT_JUMP)
			return true;
		if (in.flow == HS_GOES_STOP || in.flow == HS_GOES_TABLE_JUMP)
			return false; /* assembly routines pass results in flags */
		if (in.flow == HS_GOES_BRANCH && !flags_are_dead(binary, in.target, flags, steps))
			return false;
		address = falls_through(&in) ? address + in.size : in.target;
	}
	return false;
}

/* Decodes from @start to @end, or, if that is 0, for as long as control must fall through. */
static bool decode_lines(struct function *function, u64 start, u64 end)
{
	struct line line = {};
	u64 at = start;

	g_array_set_size(function->lines, 0);
	function->segment = hs_binary_segment(function->binary, start);
	function->whole = end;
	function->has_table = !end; /* the rest of the function may have one */
	function->isa = HS_ISA_BASE;
	while ((end ? at < end : function->lines->len < MAX_STRETCH) &&
	       hs_binary_segment(function->binary, at) == function->segment &&
	       hs_arch_decode(function->binary, at, &line.in)) {
		g_array_append_val(function->lines, line);
		function->has_table |= line.in.flow == HS_GOES_TABLE_JUMP;
		function->isa = MAX(function->isa, line.in.isa);
		at += line.in.size;
		if (!end && !falls_through(&line.in))
			break;
	}
	function->count = function->lines->len;
	line = (struct line){ .in.address = at };
	g_array_append_val(function->lines, line);
	return !end || at == end;
}

/* Returns how many samples lie in the function, or 0 if one shows that it was misread. */
static size_t add_samples(struct function *function, const struct hs_pair *samples, size_t count)
{
	size_t used = 0;
	u64 sum = 0;

	for (u32 i = 0; i <= function->count; i++) {
		struct line *line = line_at(function, i);

		line->samples_before = sum;
		if (used < count && samples[used].key < line->in.address)
			return function->whole ? 0 : used;
		if (used < count && samples[used].key == line->in.address && i < function->count)
			sum += samples[used++].value;
	}
	return used;
}

/* A short one with no branches but its exits. */
static bool is_simple_loop(const struct line *first, const struct line *last)
{
	for (const struct line *line = first; line < last; line++)
		if (line->in.target && line->in.target <= last->in.address)
			return false;
	return last - first <= MAX_SPIN_LOOP;
}

/* Whether a comparison of floating-point values decides how often the loop turns. */
static bool ends_on_floats(const struct line *first, const struct line *last)
{
	bool compared = false;

	for (const struct line *line = first; line <= last; line++) {
		if (compared && line->in.flow == HS_GOES_BRANCH &&
		    (line == last || line->in.target == last[1].in.address))
			return true;
		compared = line->in.compares_floats || (compared && line->in.flow == HS_GOES_NEXT);
	}
	return false;
}

static void mark_loop(const struct function *function, struct line *first, struct line *last)
{
	u64 samples = last[1].samples_before - first->samples_before;

	first->loop_samples = MAX(first->loop_samples, samples);
	if (last->in.flow == HS_GOES_BRANCH) /* a plain jump back mostly ends a cold path */
		last->loop_samples = MAX(last->loop_samples, samples);
	if (samples && is_simple_loop(first, last) &&
	    hs_arch_loop_waits(function->binary, first->in.address, last[1].in.address))
		for (struct line *line = first; line <= last; line++)
			line->spins = true;
	if (last - first <= MAX_CONVERGING_LOOP && ends_on_floats(first, last))
		for (struct line *line = first; line <= last; line++)
			line->converges = true;
}

static void mark_jumped_to(u64 target, void *function)
{
	struct line *line = find_line(function, target);

	if (line)
		line->jumped_to = true;
}

static void mark_following_layout(u64 address, void *function)
{
	struct line *first = find_line(function, address);
	const struct line *stop = line_at(function, ((struct function *)function)->count);

	for (struct line *line = first; line + 1 < stop && line - first < POINTER_BITS_REACH;
	     line++) {
		if (line->in.flow != HS_GOES_BRANCH)
			continue;
		struct line *taken = find_line(function, line->in.target);

		line[1].follows_layout = true;
		if (taken)
			taken->follows_layout = true;
	}
}

/* False if a jump lands inside an instruction: the function holds data, or was misread. */
static bool mark_jumps(struct function *function)
{
	const struct hs_binary *binary = function->binary;
	u64 start = line_at(function, 0)->in.address;
	u64 end = line_at(function, function->count)->in.address;
	const struct hs_code_segment *segment = function->segment;

	for (u32 i = 0; i < function->count; i++) {
		struct line *from = line_at(function, i);

		if (from->in.target < start || from->in.target >= end)
			continue;
		struct line *to = find_line(function, from->in.target);

		if (!to)
			return false;
		to->jumped_to = true;
		if (to <= from && from->in.flow != HS_GOES_CALL)
			mark_loop(function, to, from);
	}
	hs_arch_scan_jumps(segment, start - MIN(HS_ARCH_SHORT_JUMP_REACH, start - segment->address),
			   start, true, mark_jumped_to, function);
	hs_arch_scan_jumps(segment, end,
			   MIN(end + HS_ARCH_SHORT_JUMP_REACH, segment->address + segment->size),
			   true, mark_jumped_to, function);
	hs_arch_scan_pointer_bits(binary, start, end, mark_following_layout, function);
	return true;
}

/*
 * Asking is slow in a virtual machine, so the C library's start-up code in a static program does
 * get sampled. Which part of it runs depends on the answers.
 */
static bool mostly_asks_cpu(const struct function *function)
{
	u64 asking = 0;

	for (u32 i = 0; i < function->count; i++) {
		const struct line *line = line_at(function, i);

		if (line->in.asks_cpu || (i && line[-1].in.asks_cpu))
			asking += line[1].samples_before - line->samples_before;
	}
	return asking && 2 * asking >= line_at(function, function->count)->samples_before;
}

/* Reads the code around the first sample. Returns how many samples that covers. */
static size_t read_function(struct function *function, const struct hs_pair *samples, size_t count,
			    u64 not_before)
{
	u64 start, end;
	size_t used;

	if (hs_binary_function(function->binary, samples->key, &start, &end) &&
	    start >= not_before && end - start <= MAX_FUNCTION_BYTES &&
	    decode_lines(function, start, end) && (used = add_samples(function, samples, count)) &&
	    mark_jumps(function))
		return used;
	decode_lines(function, samples->key, 0);
	used = add_samples(function, samples, count);
	if (samples->key < not_before || !mark_jumps(function))
		function->count = 0;
	return MAX(used, 1);
}

/* How many bytes a jump at @line would replace, or 0 if none can go there. */
static u8 patch_size(const struct function *function, const struct line *line, bool several)
{
	const struct line *last = line;
	int steps = MAX_FLAG_STEPS;
	u8 size = line->in.size;

	while (last->in.movable && size < HS_ARCH_JUMP_SIZE) {
		if (!several || !falls_through(&last->in))
			return 0;
		last++;
		/* No jump table leads to an instruction that depends on the flags. */
		if (last->jumped_to || last->in.flow == HS_GOES_CALL ||
		    (function->has_table && !last->in.flags_read))
			return 0;
		size += last->in.size;
	}
	return last->in.movable && flags_are_dead(function->binary, line->in.address, ~0U, &steps)
		       ? size
		       : 0;
}

/* A call costs one extra jump and anything else two, so calls are tried first. */
static bool place_in_block(const struct function *function, const struct line *first,
			   const struct line *end, u64 not_before, struct hs_place *place)
{
	for (int pass = 0; pass < 3; pass++)
		for (const struct line *line = first; line < end; line++) {
			if (line->in.address < not_before ||
			    (pass == 0 && line->in.flow != HS_GOES_CALL))
				continue;
			place->address = line->in.address;
			place->size = patch_size(function, line, pass == 2);
			if (place->size)
				return true;
		}
	return false;
}

static struct hs_place describe_block(const struct function *function, const struct line *first,
				      const struct line *end)
{
	struct hs_place place = {
		.block_start = first->in.address,
		.block_end = end->in.address,
		.function = function->number,
		.isa = function->isa,
		.at_entry = function->whole && first == line_at(function, 0),
		.converges = first->converges,
		.follows_layout = first->follows_layout,
		.instructions = end - first,
		.samples = end->samples_before - first->samples_before,
		.loop_samples = MAX(first->loop_samples, end[-1].loop_samples),
	};

	if (place.at_entry)
		place.loop_samples = line_at(function, function->count)->samples_before;
	for (const struct line *line = first; line < end; line++)
		place.spins |= line->spins || line->in.spins;
	return place;
}

static bool begins_block(const struct line *line)
{
	enum hs_arch_flow before = line[-1].in.flow;

	return line->jumped_to || (before != HS_GOES_NEXT && before != HS_GOES_CALL &&
				   before != HS_GOES_INDIRECT_CALL);
}

static void add_places(const struct function *function, GArray *places)
{
	const struct line *stop = line_at(function, function->count), *end;
	struct hs_place *previous = NULL;
	u64 unplaced = 0, wanted = 0;

	for (const struct line *first = line_at(function, 0); first < stop; first = end) {
		for (end = first + 1; end < stop && !begins_block(end);)
			end++;
		struct hs_place place = describe_block(function, first, end);

		/* What cannot be counted in its own block may be in the next. */
		place.loop_samples = MAX(place.loop_samples, wanted);
		if (!place.samples && !place.loop_samples)
			continue;
		if (!place_in_block(function, first, end,
				    previous ? previous->address + previous->size : 0, &place)) {
			*(previous ? &previous->nearby_samples : &unplaced) += place.samples;
			if (previous && place.samples)
				previous->instructions += place.instructions;
			wanted = MAX(place.samples, place.loop_samples) / 2;
			continue;
		}
		place.nearby_samples = place.samples + unplaced;
		unplaced = wanted = 0;
		g_array_append_val(places, place);
		previous = &g_array_index(places, struct hs_place, places->len - 1);
	}
}

struct interiors {
	u64 start, size;
	u8 *bits; /* one per byte of code: set inside a place, cleared if a jump may land there */
};

static void clear_interior(u64 target, void *context)
{
	struct interiors *interiors = context;
	u64 at = target - interiors->start;

	if (at < interiors->size && interiors->bits[at / 8] & 1 << at % 8)
		interiors->bits[at / 8] &= ~(1 << at % 8);
}

/*
 * Compilers move the cold parts of a function far away, even to another segment, and those jump
 * back into it. Sets the size of such places to 0. All @count lie in @segment.
 */
static void strike_places_jumped_into(const struct hs_binary *binary,
				      const struct hs_code_segment *segment, struct hs_place *all,
				      u32 count)
{
	g_autofree u8 *bits = g_malloc0(segment->size / 8 + 1);
	struct interiors interiors = { segment->address, segment->size, bits };

	for (u32 i = 0; i < count; i++)
		for (u64 at = all[i].address - interiors.start + 1, n = 1; n < all[i].size;
		     n++, at++)
			bits[at / 8] |= 1 << at % 8;
	for (const struct hs_code_segment *from = binary->segments;
	     from < binary->segments + binary->segment_count; from++)
		hs_arch_scan_jumps(from, from->address, from->address + from->size, false,
				   clear_interior, &interiors);
	for (u32 i = 0; i < count; i++) {
		bool safe = true;

		for (u64 at = all[i].address - interiors.start + 1, n = 1; n < all[i].size;
		     n++, at++)
			safe &= bits[at / 8] >> at % 8 & 1;
		if (!safe)
			all[i].size = 0;
	}
}

static void drop_places_jumped_into(const struct hs_binary *binary, GArray *places)
{
	struct hs_place *all = (struct hs_place *)places->data;
	u32 kept = 0;

	for (u32 first = 0, end = 0; first < places->len; first = end) {
		const struct hs_code_segment *segment =
			hs_binary_segment(binary, all[first].address);

		while (end < places->len && hs_binary_segment(binary, all[end].address) == segment)
			end++;
		strike_places_jumped_into(binary, segment, all + first, end - first);
	}
	for (u32 i = 0; i < places->len; i++)
		if (all[i].size)
			all[kept++] = all[i];
	g_array_set_size(places, kept);
}

/* How many of the samples lie in the function of the first. */
static size_t samples_in_function(const struct hs_binary *binary, const struct hs_pair *samples,
				  size_t count, u64 *sum)
{
	u64 start, end;
	size_t used = 1;

	*sum = samples->value;
	if (hs_binary_function(binary, samples->key, &start, &end))
		for (; used < count && samples[used].key < end; used++)
			*sum += samples[used].value;
	return used;
}

/* Decoding takes time, and of very many functions only the busiest would get a counter. */
static u64 least_samples(const struct hs_binary *binary, const struct hs_pair *samples,
			 size_t count)
{
	size_t functions_with[MAX_SKIPPED_SAMPLES + 1] = {}, left = 0;
	u64 least = 1, sum;

	for (size_t done = 0; done < count; left++) {
		done += samples_in_function(binary, samples + done, count - done, &sum);
		functions_with[sum <= MAX_SKIPPED_SAMPLES ? sum : 0]++;
	}
	for (; least <= MAX_SKIPPED_SAMPLES && left - functions_with[least] >= ENOUGH_FUNCTIONS;
	     least++)
		left -= functions_with[least];
	return least;
}

GArray *hs_places_find(const struct hs_binary *binary, const struct hs_pair *samples, size_t count)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct line));
	GArray *places = g_array_new(false, false, sizeof(struct hs_place));
	struct function function = { .binary = binary, .lines = lines };
	u64 reached = 0, least = least_samples(binary, samples, count), sum;

	for (size_t done = 0; done < count; function.number++) {
		size_t inside = samples_in_function(binary, samples + done, count - done, &sum);

		if (sum < least) {
			done += inside;
			continue;
		}
		done += read_function(&function, samples + done, count - done, reached);
		if (function.count)
			reached = line_at(&function, function.count)->in.address;
		if (mostly_asks_cpu(&function))
			function.isa = HS_ISA_RARE;
		add_places(&function, places);
	}
	drop_places_jumped_into(binary, places);
	return places;
}
