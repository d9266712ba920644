/* A function's instructions and source lines, with the samples that fell on each. */
#pragma once

#include "hotspots/hot_code.h"

struct hs_annotated_line {
	bool is_source; /* then only @text is set: "spmv.c:88", and the line if the file is here */
	char *text; /* untrusted */
	u64 offset, address;
	double percent; /* of the periods of all samples in @parts */
	bool starts_block;
	double block_percent; /* of the block vector, where a block starts */
};

struct hs_annotation {
	GArray *lines; /* of struct hs_annotated_line; none if the code is unknown */
	double percent; /* of the whole function */
	u64 all_samples; /* in @parts */
};

/* Of the function that holds @site, for @parts as in hot_code.h. */
struct hs_annotation *hs_annotate(const struct hs_site *site, const GPtrArray *parts);
void hs_annotation_free(struct hs_annotation *annotation);
HS_DEFINE_AUTO(hs_annotation, hs_annotation_free)
