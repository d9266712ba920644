/* The screen of `hwsamp top`: draws a snapshot, and turns keys into views and requests. */
#pragma once

#include "monitor/rows.h"
#include "profile/filter.h"

/* How snapshots come. Keys change it, and whoever supplies the snapshots follows it. */
struct hs_playback {
	const char *path; /* of the recording; NULL when live */
	u64 interval_ns;
	bool is_paused;
	/* The rest is for recordings. */
	double speed;
	u64 position_ns; /* from its start: where it is, or is going */
	u64 length_ns; /* 0 while unknown */
	double seeking_percent; /* NaN when it has arrived */
};

enum hs_request {
	HS_REQUEST_REDRAW = 1 << 0,
	HS_REQUEST_SEEK = 1 << 1,
	HS_REQUEST_SAVE = 1 << 2,
	HS_REQUEST_QUIT = 1 << 3,
};

struct hs_tui;

/* The terminal must be open. @playback is borrowed. */
struct hs_tui *hs_tui_new(const struct hs_row_query *query, struct hs_playback *playback);
void hs_tui_free(struct hs_tui *tui);

/* Takes @snapshot, and frees the one before. There must be one before anything below is called. */
void hs_tui_show(struct hs_tui *tui, struct hs_snapshot *snapshot);
void hs_tui_draw(struct hs_tui *tui);
/* Handles the keys that are waiting. Returns a set of enum hs_request. */
unsigned hs_tui_take_keys(struct hs_tui *tui);

/* In the last lines, until the next key. */
__attribute__((format(printf, 2, 3))) void hs_tui_say(struct hs_tui *tui, const char *format, ...);
void hs_tui_say_failure(struct hs_tui *tui, const struct hs_err *err);
/* The same, and it stays on the help page. */
void hs_tui_warn(struct hs_tui *tui, const struct hs_err *warning);

/* The time and the tasks that are in view. Valid until the next call. */
struct hs_excerpt hs_tui_excerpt(struct hs_tui *tui);
