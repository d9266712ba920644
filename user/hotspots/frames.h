/* The functions that stacks are made of, inlined ones too. A frame is a name in an object. */
#pragma once

#include "profile/sites.h"

/* Stands for the missing outer part of a stack that was cut short. */
#define HS_CUT_FRAME "[cut]"

struct hs_frame {
	u32 id;
	char *name; /* untrusted */
	const char *object; /* its path; NULL for a mere label, such as a command's name */
	/* An instruction of its own if one was seen, else one that was inlined. NULL for a label.
	 */
	const struct hs_site *site;
	bool is_inlined; /* wherever it was seen */
};

/* It borrows the sites. Make it anew after the profile has taken more events: names come late. */
struct hs_frames;

struct hs_frames *hs_frames_new(void);
void hs_frames_free(struct hs_frames *frames);
HS_DEFINE_AUTO(hs_frames, hs_frames_free)

/* Sets *@ids to the frames at @site, outermost first, until the next call. Returns how many. */
u32 hs_frames_at(struct hs_frames *frames, const struct hs_site *site, const u32 **ids);
u32 hs_frames_label(struct hs_frames *frames, const char *name);

u32 hs_frames_count(const struct hs_frames *frames);
const struct hs_frame *hs_frame_by_id(const struct hs_frames *frames, u32 id);

/* "libc.so.6", "inlined in app", or "" for a label. Untrusted text, for g_free(). */
char *hs_frame_place(const struct hs_frame *frame);
/* "memcpy  (libc.so.6)". Likewise. */
char *hs_frame_text(const struct hs_frame *frame);

/* Text for g_free() that is the same for this frame in every table of frames, and never empty. */
char *hs_frame_key(const struct hs_frame *frame);

static inline bool hs_frame_is_kernel(const struct hs_frame *frame)
{
	return frame->site && frame->site->is_kernel;
}

static inline bool hs_frame_is_cut(const struct hs_frame *frame)
{
	return !frame->site && !strcmp(frame->name, HS_CUT_FRAME);
}
