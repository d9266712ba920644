#include "regions/model/bb.h"

#include <math.h>

/* Not printf, which would take most of the time of writing a long run. */
static void append_field(GString *text, u64 value)
{
	char digits[24], *end = digits + sizeof(digits), *at = end;

	do
		*--at = '0' + value % 10;
	while (value /= 10);
	*--at = ':';
	g_string_append_len(text, at, end - at);
}

void hs_bb_append_block(GString *text, u64 block, double work)
{
	append_field(text, block);
	if (work < 0x1p63 && work == floor(work))
		append_field(text, work);
	else
		g_string_append_printf(text, ":%.12g", work);
	g_string_append_c(text, ' ');
}

void hs_bb_append(GString *text, const struct hs_pair *blocks, size_t count)
{
	g_string_append_c(text, 'T');
	for (size_t i = 0; i < count; i++)
		hs_bb_append_block(text, blocks[i].key, blocks[i].value);
	g_string_append_c(text, '\n');
}
