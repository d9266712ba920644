#include "base/json.h"

#include <math.h>

#include "base/text.h"

json_t *hs_json_text(const char *text)
{
	if (!text)
		return json_null();
	g_autofree char *safe = hs_text_safe(text);

	return json_string(safe);
}

json_t *hs_json_address(u64 address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *hs_json_real(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *hs_json_count(u64 count)
{
	return count <= INT64_MAX ? json_integer(count) : json_real(count);
}

json_t *hs_json_known_text(const char *text)
{
	return hs_json_text(text && *text ? text : NULL);
}

json_t *hs_json_known_count(u64 count)
{
	return count ? hs_json_count(count) : json_null();
}

void hs_json_print(FILE *out, const json_t *value, bool one_line)
{
	json_dumpf(value, out, hs_json_format(one_line));
	fputc('\n', out);
}
