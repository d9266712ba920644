#include "trace/hws/chunk.h"

void hs_chunk_model_init(struct hs_chunk_model *model)
{
	model->contexts = g_array_new(FALSE, FALSE, sizeof(struct hs_chunk_context));
	model->zones = g_array_new(FALSE, FALSE, sizeof(u64));
	model->edges = g_array_new(FALSE, FALSE, sizeof(struct hs_chunk_edge));
	model->stacks = g_array_new(FALSE, FALSE, sizeof(struct hs_chunk_stack));
	model->frames = g_array_new(FALSE, FALSE, sizeof(u64));
	hs_chunk_model_reset(model);
}

void hs_chunk_model_reset(struct hs_chunk_model *model)
{
	static const struct hs_chunk_edge stack_start;
	static const u64 first_zone;
	static const struct hs_chunk_stack empty_stack;

	g_array_append_val(g_array_set_size(model->edges, 0), stack_start);
	g_array_append_val(g_array_set_size(model->zones, 0), first_zone);
	g_array_append_val(g_array_set_size(model->stacks, 0), empty_stack);
	g_array_set_size(model->frames, 0);
	g_array_set_size(model->contexts, 0);
	model->time_ns = 0;
}

void hs_chunk_model_release(struct hs_chunk_model *model)
{
	g_array_unref(model->contexts);
	g_array_unref(model->zones);
	g_array_unref(model->edges);
	g_array_unref(model->stacks);
	g_array_unref(model->frames);
}
