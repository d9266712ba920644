#include "capture/stack_pieces.h"

#include <linux/perf_event.h>

#include "base/buffer.h"

/* A drain can end between a sample's pieces, so each ring has its own. */
struct stack {
	struct hwsamp_header header; /* of its callers */
	bool is_cut;
	u32 caller_count;
	u64 callers[HWSAMP_MAX_KERNEL_CHAIN], chain[HWSAMP_MAX_USER_CHAIN];
	struct hs_stack_dump dump;
	struct hs_buffer bytes;
};

struct hs_stack_pieces {
	GPtrArray *by_cpu;
};

static void free_stack(void *data)
{
	struct stack *stack = data;

	if (stack)
		hs_buffer_release(&stack->bytes);
	g_free(stack);
}

struct hs_stack_pieces *hs_stack_pieces_new(void)
{
	struct hs_stack_pieces *pieces = g_new(struct hs_stack_pieces, 1);

	pieces->by_cpu = g_ptr_array_new_with_free_func(free_stack);
	return pieces;
}

void hs_stack_pieces_free(struct hs_stack_pieces *pieces)
{
	if (pieces)
		g_ptr_array_unref(pieces->by_cpu);
	g_free(pieces);
}

static struct stack *stack_of(struct hs_stack_pieces *pieces, u32 cpu)
{
	if (cpu >= pieces->by_cpu->len)
		g_ptr_array_set_size(pieces->by_cpu, cpu + 1);
	if (!pieces->by_cpu->pdata[cpu])
		pieces->by_cpu->pdata[cpu] = g_new0(struct stack, 1);
	return pieces->by_cpu->pdata[cpu];
}

/* For a precise event, the chain that BPF gets also has perf's marks. */
static u32 copy_callers(u64 *to, const u64 *from, u32 count)
{
	u32 kept = 0, seen = 0;

	for (u32 i = 0; i < count; i++)
		if (from[i] < PERF_CONTEXT_MAX && seen++)
			to[kept++] = from[i] - 1;
	return kept;
}

static void begin(struct stack *stack, const struct hwsamp_callers *record)
{
	const u64 *chains = (const u64 *)(record + 1);
	struct hs_stack_dump *dump = &stack->dump;

	stack->header = record->header;
	stack->is_cut = record->kernel_count >= HWSAMP_MAX_KERNEL_CHAIN;
	stack->caller_count = copy_callers(stack->callers, chains,
					   MIN(record->kernel_count, HWSAMP_MAX_KERNEL_CHAIN));
	stack->bytes.size = 0;
	memcpy(dump->registers.values, record->registers, sizeof(record->registers));
	dump->registers.known = record->header.flags & HWSAMP_CALLERS_64_BIT ? HS_ALL_REGISTERS
									     : 1U << HS_REGISTER_IP;
	dump->start = dump->registers.values[HS_REGISTER_STACK];
	dump->chain = stack->chain;
	dump->chain_length = CLAMP(record->user_count, 1, HWSAMP_MAX_USER_CHAIN) - 1;
	memcpy(stack->chain, chains + record->kernel_count + !!dump->chain_length,
	       dump->chain_length * sizeof(u64));
}

/* A page that was left out had never been written to, or reads as zeros and so ends the walk. */
static void add_page(struct stack *stack, const struct hwsamp_stack_page *page)
{
	u64 end = stack->dump.start + stack->bytes.size;
	u64 skipped = end - MIN(end, page->address), gap = page->address + skipped - end;

	if (skipped >= sizeof(page->bytes) || gap > HWSAMP_MAX_STACK_BYTES)
		return;
	memset(hs_buffer_reserve(&stack->bytes, gap), 0, gap);
	stack->bytes.size += gap;
	hs_buffer_bytes(&stack->bytes, page->bytes + skipped, sizeof(page->bytes) - skipped);
}

bool hs_stack_pieces_take(struct hs_stack_pieces *pieces, const struct hwsamp_header *record,
			  u32 cpu)
{
	if (record->type != HWSAMP_RECORD_CALLERS && record->type != HWSAMP_RECORD_STACK_PAGE)
		return false;
	struct stack *stack = stack_of(pieces, cpu);

	if (record->type == HWSAMP_RECORD_CALLERS)
		begin(stack, (const struct hwsamp_callers *)record);
	else if (record->time_ns == stack->header.time_ns)
		add_page(stack, (const struct hwsamp_stack_page *)record);
	return true;
}

void hs_stack_pieces_attach(struct hs_stack_pieces *pieces, struct hs_event *event)
{
	struct stack *stack = stack_of(pieces, event->cpu);
	struct hs_sample *sample = &event->sample;
	bool is_its_own = stack->header.time_ns == event->time_ns;

	sample->flags |= HS_SAMPLE_STACK | (!is_its_own || stack->is_cut ? HS_SAMPLE_STACK_CUT : 0);
	if (!is_its_own)
		return;
	sample->callers = stack->callers;
	sample->caller_count = hs_is_kernel_address(sample->ip) ? stack->caller_count : 0;
	stack->dump.bytes = stack->bytes.data;
	stack->dump.size = stack->bytes.size;
	if (stack->header.flags & HWSAMP_CALLERS_USER && !stack->is_cut)
		sample->dump = &stack->dump;
}
