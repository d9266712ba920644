#include "report/folded.h"

#include "base/text.h"

/* The format has no escapes. The weight follows the last space, so spaces may stay. */
static char *folded_name(const struct hs_frame *frame)
{
	return g_strdelimit(hs_text_safe(frame->name), ";", ':');
}

void hs_folded_print(FILE *out, const struct hs_call_tree *tree)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autofree size_t *lengths = g_new0(size_t, tree->calls->len);
	g_autoptr(GString) stack = g_string_new(NULL);

	for (u32 id = 0; id < hs_frames_count(tree->frames); id++)
		g_ptr_array_add(names, folded_name(hs_frame_by_id(tree->frames, id)));
	for (u32 i = 1; i < tree->calls->len; i++) {
		const struct hs_call *call = hs_call_at(tree, i);

		g_string_append(g_string_truncate(stack, lengths[call->parent]),
				call->parent ? ";" : "");
		lengths[i] = g_string_append(stack, names->pdata[call->frame])->len;
		if (call->self.amount)
			fprintf(out, "%s %" PRIu64 "\n", stack->str, call->self.amount);
	}
}
