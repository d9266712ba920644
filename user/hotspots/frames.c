#include "hotspots/frames.h"

#include "hotspots/summary.h"

struct hs_frames {
	GPtrArray *by_id;
	GHashTable *by_name; /* a set of struct hs_frame */
	GArray *chains; /* of u32: for each site that was seen, a count and then its frames */
	struct hs_u64map chain_of_site; /* where its frames begin */
};

static guint hash_frame(const void *frame)
{
	return g_str_hash(((const struct hs_frame *)frame)->name);
}

static gboolean are_same_frame(const void *left, const void *right)
{
	const struct hs_frame *a = left, *b = right;

	return !strcmp(a->name, b->name) && !g_strcmp0(a->object, b->object);
}

static void free_frame(void *frame)
{
	g_free(((struct hs_frame *)frame)->name);
	g_free(frame);
}

struct hs_frames *hs_frames_new(void)
{
	struct hs_frames *frames = g_new0(struct hs_frames, 1);

	frames->by_id = g_ptr_array_new_with_free_func(free_frame);
	frames->by_name = g_hash_table_new(hash_frame, are_same_frame);
	frames->chains = g_array_new(FALSE, FALSE, sizeof(u32));
	return frames;
}

void hs_frames_free(struct hs_frames *frames)
{
	if (!frames)
		return;
	g_hash_table_unref(frames->by_name);
	g_ptr_array_unref(frames->by_id);
	g_array_unref(frames->chains);
	hs_u64map_release(&frames->chain_of_site);
	g_free(frames);
}

static u32 intern(struct hs_frames *frames, const char *name, const struct hs_site *site,
		  bool is_inlined)
{
	struct hs_frame wanted = { frames->by_id->len, (char *)name,
				   site ? site->image->key.name : NULL, site, is_inlined };
	struct hs_frame *frame = g_hash_table_lookup(frames->by_name, &wanted);

	if (!frame) {
		wanted.name = g_strdup(name);
		frame = g_memdup2(&wanted, sizeof(wanted));
		g_ptr_array_add(frames->by_id, frame);
		g_hash_table_add(frames->by_name, frame);
	} else if (frame->is_inlined && !is_inlined) {
		frame->site = site;
		frame->is_inlined = false;
	}
	return frame->id;
}

static u32 add_chain(struct hs_frames *frames, const struct hs_site *site)
{
	struct hs_inlined inlined[HS_MAX_INLINED];
	g_autofree char *name = hs_site_function_name(site);
	u32 chain[HS_MAX_INLINED + 2] = { 1 + hs_site_inlined(site, inlined),
					  intern(frames, name, site, false) };

	for (u32 i = 1; i < chain[0]; i++)
		chain[i + 1] = intern(frames, inlined[i - 1].name, site, true);
	return g_array_append_vals(frames->chains, chain, chain[0] + 1)->len - chain[0];
}

u32 hs_frames_at(struct hs_frames *frames, const struct hs_site *site, const u32 **ids)
{
	u64 *start = hs_u64map_at(&frames->chain_of_site, site->id);

	*start = *start ?: add_chain(frames, site);
	*ids = &g_array_index(frames->chains, u32, *start);
	return (*ids)[-1];
}

u32 hs_frames_label(struct hs_frames *frames, const char *name)
{
	return intern(frames, name, NULL, false);
}

u32 hs_frames_count(const struct hs_frames *frames)
{
	return frames->by_id->len;
}

const struct hs_frame *hs_frame_by_id(const struct hs_frames *frames, u32 id)
{
	return frames->by_id->pdata[id];
}

char *hs_frame_place(const struct hs_frame *frame)
{
	g_autofree char *object = frame->object ? g_path_get_basename(frame->object) : NULL;

	return g_strconcat(frame->is_inlined ? "inlined in " : "", object, NULL);
}

char *hs_frame_text(const struct hs_frame *frame)
{
	g_autofree char *place = hs_frame_place(frame);

	return *place ? g_strdup_printf("%s  (%s)", frame->name, place) : g_strdup(frame->name);
}

char *hs_frame_key(const struct hs_frame *frame)
{
	return g_strconcat(frame->name, "\n", frame->object, NULL);
}
