/* perf's spelling of an event, as users and the tables write it: see perf-list(1). */
#pragma once

#include "base/types.h"

#define HS_MAX_EVENT_NAME 256

/* "PMU/BODY/MODIFIERS" or "BODY:MODIFIERS". */
struct hs_event_parts {
	char pmu[HS_MAX_EVENT_NAME],
		body[HS_MAX_EVENT_NAME]; /* in lower case; either may be empty */
	const char *modifiers; /* the end of the text, as written: p and P differ */
};

/* False if @text is too long. */
bool hs_event_split(const char *text, struct hs_event_parts *parts);
/* The hexadecimal digits of a raw code such as r20c4 or r0x20c4; NULL if @body is none. */
const char *hs_event_raw_digits(const char *body);
