#include "cli/doctor.h"

struct hs_check *hs_check_add(GArray *checks, const char *name, const char *title)
{
	struct hs_check check = { .name = name, .title = title };

	g_array_append_val(checks, check);
	return &g_array_index(checks, struct hs_check, checks->len - 1);
}
