/* Flame graphs. The page holds their calls and frames as data, which flame.js draws. */
#include "base/json.h"
#include "hotspots/names.h"
#include "hotspots/summary.h"
#include "report/html/section.h"
#include "report/report_outline.h"

/* For the whole run. A phase gets its share of these, so the page stays small. */
#define MOST_CALLS 20000
#define LEAST_CALLS 500

extern const char hs_flame_script[];
__asm__(".pushsection .rodata\n"
	"hs_flame_script: .incbin \"user/report/html/flame.js\"\n"
	".byte 0\n"
	".popsection");

HS_DEFINE_ORDER(compare_indices, u32, HS_COMPARE(*a, *b))

/* The @count widest, in the tree's order. No call is wider than its parent, or comes before it. */
static GArray *widest_calls(const struct hs_call_tree *tree, u32 count)
{
	GArray *calls = g_array_sized_new(FALSE, FALSE, sizeof(u32), tree->calls->len);

	for (u32 i = 0; i < tree->calls->len; i++)
		g_array_append_val(calls, i);
	hs_calls_sort_by_total(tree, calls);
	g_array_sort(g_array_set_size(calls, count), compare_indices);
	return calls;
}

static u64 drawn_frame(struct hs_page *page, u32 frame)
{
	u64 *number = hs_u64map_at(&page->drawn_frames, frame);

	*number = *number ?: page->drawn_frames.count;
	return *number - 1;
}

void hs_page_add_flame_graph(struct hs_page *page, const struct hs_run_part *part,
			     enum hs_measure measure)
{
	const struct hs_profile *profile = page->profile;
	struct hs_grouping above = { { HS_GROUP_COMMAND }, !part->task };
	hs_auto(hs_call_tree) struct hs_call_tree *tree =
		hs_call_tree_of(page->frames, part, measure, &above);
	double amount = hs_call_at(tree, 0)->total.amount;
	double all = measure == HS_ON_CPU ? profile->portion.periods : profile->stacks.blocked_ns;

	if (!amount)
		return;
	u32 count = MIN(tree->calls->len, LEAST_CALLS + MOST_CALLS * amount / MAX(all, amount));
	g_autoptr(GArray) calls = widest_calls(tree, count);

	if (part->task && measure == HS_OFF_CPU)
		hs_page_add(page, "<p class=soft>Blocked for %.3f s:</p>\n", amount / HS_NS_PER_S);
	hs_page_add(page, "<div class='flame'%s data-calls='",
		    count < tree->calls->len ? " data-pruned" : "");
	for (u32 i = 0; i < count; i++) {
		const struct hs_call *call = hs_call_at(tree, g_array_index(calls, u32, i));

		hs_page_add(page, "%s%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64, i ? "," : "",
			    call->depth, drawn_frame(page, call->frame), call->total.amount,
			    call->total.samples);
	}
	hs_page_add(page, "'></div>\n");
	if (count < tree->calls->len)
		hs_page_add(
			page,
			"<p class=soft>The %u narrowest calls are left out; <code>hwsamp report --folded</code> has all.</p>\n",
			tree->calls->len - count);
}

void hs_page_add_calls(struct hs_page *page)
{
	if (!page->profile || !page->profile->stacks.count)
		return;
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(page->report.rows);

	hs_page_heading(page, "calls", "Flame graph");
	hs_page_add(
		page,
		"<p class=soft>Each box is a function, below its caller, and as wide as its share of the run. Left to right is by name, not by time. Click one to zoom.<br>"
		" <span class='key user'></span> user <span class='key inlined'></span> inlined"
		" <span class='key kernel'></span> kernel <span class='key cut'></span> the missing outer part of a stack</p>\n"
		"<noscript><p class=alert>Flame graphs need JavaScript.</p></noscript>\n");
	hs_page_add_flame_graph(page, page->run, HS_ON_CPU);
	hs_report_outline_calls(outline, page->frames, page->run);
	hs_page_add_outline(page, outline);
}

void hs_page_add_off_cpu(struct hs_page *page)
{
	if (!page->profile || !page->profile->stacks.has_wall_times)
		return;
	hs_auto(hs_outline) struct hs_outline *outline = hs_outline_new(page->report.rows);

	hs_page_heading(page, "off-cpu", "Off CPU");
	hs_report_outline_off_cpu(outline, page->frames, page->run);
	hs_page_add_outline(page, outline);
	hs_page_add_flame_graph(page, page->run, HS_OFF_CPU);
}

static const char *kind_of(const struct hs_frame *frame)
{
	if (!frame->site)
		return hs_frame_is_cut(frame) ? "cut" : "label";
	return hs_frame_is_kernel(frame) ? "kernel" : frame->is_inlined ? "inlined" : "user";
}

static json_t *frame_json(const struct hs_frame *frame)
{
	g_autofree char *label = hs_short_name(frame->name, HS_NAME_COLUMNS / 2);
	g_autofree char *shortest = hs_short_name(frame->name, 0);
	g_autofree char *place = hs_frame_place(frame);

	return json_pack("[oosoo]", hs_json_text(frame->name), hs_json_text(place), kind_of(frame),
			 hs_json_text(label), hs_json_text(shortest + strspn(shortest, ".")));
}

static char *digest_of(const char *script)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	u8 digest[32];
	gsize size = sizeof(digest);

	g_checksum_update(checksum, (const u8 *)script, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

char *hs_page_add_script(struct hs_page *page)
{
	g_autofree struct hs_pair *drawn = hs_u64map_by_falling_value(&page->drawn_frames);

	if (!page->drawn_frames.count)
		return NULL;
	json_t *list = json_array();

	for (u32 i = page->drawn_frames.count; i-- > 0;)
		json_array_append_new(list, frame_json(hs_frame_by_id(page->frames, drawn[i].key)));
	hs_page_add(page, "<div id=frames data-frames='%s'></div>\n<script>%s</script>\n",
		    hs_page_take(page, json_dumps(list, JSON_COMPACT)), hs_flame_script);
	json_decref(list);
	return digest_of(hs_flame_script);
}
