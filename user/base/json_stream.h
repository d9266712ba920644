/*
 * Writes a JSON document piece by piece, so that a long list never has to be in memory: as a tree,
 * it takes some twenty times its size. The caller checks the file for errors.
 */
#pragma once

#include "base/json.h"

#define HS_JSON_STREAM_DEPTH 8

struct hs_json_stream {
	FILE *out;
	bool one_line; /* else indented, as by hs_json_print() */
	bool has_items; /* the innermost object or list */
	int depth;
	char closers[HS_JSON_STREAM_DEPTH];
};

/* @key needs no escaping. It is NULL in a list, and for the document itself. */
void hs_json_open_object(struct hs_json_stream *stream, const char *key);
void hs_json_open_list(struct hs_json_stream *stream, const char *key);
/* Ends the innermost. A newline follows the document. */
void hs_json_close(struct hs_json_stream *stream);

/* Both take the value. The second adds each of its members to the open object. */
void hs_json_put(struct hs_json_stream *stream, const char *key, json_t *value);
void hs_json_put_members(struct hs_json_stream *stream, json_t *object);
