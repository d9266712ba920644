/* Events as users name them: "cycles:u", "r20c4:pp" or "cpu_core/event=0xc4,umask=0x20/pp". */
#pragma once

#include "base/error.h"
#include "trace/event_syntax.h"

enum hs_event_form {
	HS_FORM_SOFTWARE, /* @code is a PERF_COUNT_SW_* */
	HS_FORM_GENERIC, /* @code is a PERF_COUNT_HW_* */
	HS_FORM_TERMS, /* @terms are for hs_pmu_encode() */
};

struct hs_event_name {
	enum hs_event_form form;
	u64 code;
	char base[HS_MAX_EVENT_NAME]; /* without the PMU and the modifiers */
	char terms[HS_MAX_EVENT_NAME + sizeof("config=0x")];
	char pmu[HS_MAX_EVENT_NAME]; /* empty for every kind of core */
	bool user, kernel; /* neither if the name does not say */
	u32 precise_ip; /* the least that will do */
	bool most_precise;
};

/* Letter case does not matter, except between the modifiers p and P. */
int hs_event_name_parse(const char *text, struct hs_event_name *name, struct hs_err *err);
