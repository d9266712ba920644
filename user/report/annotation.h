/* The annotated code that `top` shows, for `report --annotate`. */
#pragma once

#include "base/json_stream.h"
#include "hotspots/annotation.h"

/* Of the function that starts at @site. @subject says whose samples these are. */
void hs_annotation_print(FILE *out, const struct hs_site *site,
			 const struct hs_annotation *annotation, const char *subject);
/* Adds its members to the open object. */
void hs_annotation_put(struct hs_json_stream *stream, const struct hs_site *site,
		       const struct hs_annotation *annotation);
