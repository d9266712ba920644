/* What the {fields} of a job template stand for. */
#pragma once

#include "simulators/consumer.h"

/* The value of field @name for @region, or NULL if it has none. It belongs to @export. */
const char *hs_job_field(struct hs_export *export, const struct hs_region *region,
			 const char *name);

/* The names that have a value for @region, as "{id} {weight} ...". */
const char *hs_job_field_names(struct hs_export *export, const struct hs_region *region);

/* Whether @name is a field of any kind of region. */
bool hs_is_job_field(const char *name);
