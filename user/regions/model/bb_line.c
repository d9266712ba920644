#include "regions/model/bb_line.h"
#include "base/text.h"

#define BYTES(byte) (UINT64_C(0x0101010101010101) * (byte))
#define LARGEST_VALUE 1e18
#define USUAL_PAIR_ROOM 24 /* two numbers of 8 bytes, their colons, and what follows */

/*
 * Reads a number of 1 to 7 digits from 8 readable bytes, and returns its length, or 0 for any
 * other. A loop over digits would mispredict at the end of every number.
 */
static inline size_t short_number(const char *text, u64 *value)
{
	u64 word;

	memcpy(&word, text, sizeof(word));
	word = GUINT64_FROM_LE(word) ^ BYTES('0');
	u64 others = (word | (word + BYTES(0x80 - 10))) & BYTES(0x80);
	size_t length = others ? __builtin_ctzll(others) / 8 : 0;

	word <<= -8 * length & 63;
	word = (word * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
	*value = (word * (UINT64_C(10000) << 32 | 1)) >> 32;
	return length;
}

/* Nearly every pair is two short whole numbers and a space. Returns NULL for any other. */
static inline const char *usual_pair(const char *at, u64 *block, double *value)
{
	u64 whole;
	size_t length = short_number(at + 1, block);

	if (at[0] != ':' || !length || at[1 + length] != ':')
		return NULL;
	at += 2 + length;
	length = short_number(at, &whole);
	*value = (s64)whole;
	return length && at[length] == ' ' ? at + length + 1 : NULL;
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* Copies the text after a colon into @field. Returns NULL if there is none, or too much. */
static const char *take_field(const char *at, const char *end, char field[static 64])
{
	size_t length = 0;

	at = skip_blanks(at, end);
	if (at == end || *at != ':')
		return NULL;
	for (at = skip_blanks(at + 1, end); at < end && *at != ':' && !g_ascii_isspace(*at); at++) {
		if (length == 63 || !*at)
			return NULL;
		field[length++] = *at;
	}
	field[length] = 0;
	return length ? at : NULL;
}

static const char *any_pair(const char *at, const char *end, u64 *block, double *value)
{
	char field[64], *rest;
	guint64 id;

	at = take_field(at, end, field);
	if (!at || !g_ascii_string_to_unsigned(field, 10, 0, UINT64_MAX - 1, &id, NULL))
		return NULL;
	at = take_field(at, end, field);
	if (!at)
		return NULL;
	*block = id;
	*value = g_ascii_strtod(field, &rest);
	return !*rest && *value >= 0 && *value <= LARGEST_VALUE ? at : NULL;
}

static const char *fail(struct hs_bb_line *line, const char *at, const char *fault)
{
	line->fault = fault;
	line->fault_at = at;
	return at;
}

static const char *parse_pairs(struct hs_bb_line *line, const char *at, const char *end)
{
	size_t count = 0;
	double sum = 0;

	while ((at = skip_blanks(at, end)) < end && !hs_bb_ends_line(*at) && *at != '#') {
		const char *next = NULL;

		if (count == line->capacity) {
			line->capacity = 2 * count + 1024;
			line->blocks = g_renew(u64, line->blocks, line->capacity);
			line->values = g_renew(double, line->values, line->capacity);
		}
		if (end - at >= USUAL_PAIR_ROOM)
			next = usual_pair(at, &line->blocks[count], &line->values[count]);
		if (G_UNLIKELY(!next))
			next = any_pair(at, end, &line->blocks[count], &line->values[count]);
		if (!next)
			return fail(line, at, "expected :BLOCK:COUNT, with a count from 0 to 1e18");
		sum += line->values[count++];
		at = next;
	}
	line->row = (struct hs_bb_row){ count, line->blocks, line->values, sum };
	return at;
}

/* "T:1:9" and a bare "T" do, "Total" does not, and "T1:9" does so that it gets its error. */
static bool starts_interval(const char *at, const char *end)
{
	if (at == end || g_ascii_toupper(*at) != 'T')
		return false;
	at = skip_blanks(at + 1, end);
	return at == end || hs_bb_ends_line(*at) || *at == ':' || g_ascii_isdigit(*at);
}

const char *hs_bb_line_parse(struct hs_bb_line *line, const char *at, const char *end)
{
	at += hs_byte_order_mark_size(at, end - at);
	at = skip_blanks(at, end);
	line->is_interval = starts_interval(at, end);
	if (line->is_interval)
		at = parse_pairs(line, at + 1, end);
	else if (at < end && *at == ':')
		return fail(line, at, "an interval must be on one line, which starts with T");
	for (; !line->fault && at < end && !hs_bb_ends_line(*at); at++)
		if (!*at)
			return fail(line, at, "this is not ASCII or UTF-8 text");
	if (end - at >= 2 && at[0] == '\r' && at[1] == '\n')
		at++;
	return at + (at < end);
}

void hs_bb_line_release(struct hs_bb_line *line)
{
	g_free(line->blocks);
	g_free(line->values);
}
