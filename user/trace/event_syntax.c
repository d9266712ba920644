#include "trace/event_syntax.h"

static void copy_lower(char *to, const char *from, size_t length)
{
	for (size_t i = 0; i < length; i++)
		to[i] = g_ascii_tolower(from[i]);
	g_strstrip(to);
}

bool hs_event_split(const char *text, struct hs_event_parts *parts)
{
	const char *slash = strchr(text, '/');
	const char *body = slash && strchr(slash + 1, '/') ? slash + 1 : text;
	size_t length = strcspn(body, "/:");

	*parts = (struct hs_event_parts){ .modifiers = body + length + !!body[length] };
	if (strlen(text) >= HS_MAX_EVENT_NAME)
		return false;
	copy_lower(parts->pmu, text, body == text ? 0 : slash - text);
	copy_lower(parts->body, body, length);
	return true;
}

const char *hs_event_raw_digits(const char *body)
{
	const char *digits = body + (g_str_has_prefix(body, "r0x") ? 3 : 1);

	return *body == 'r' && *digits && !digits[strspn(digits, "0123456789abcdef")] ? digits
										      : NULL;
}
