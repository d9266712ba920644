/* Where the engine has seen the whole run, the regions can be made to agree with what it counted.
 */
#pragma once

#include "hwsamp_engine.h"
#include "regions/model/regions.h"

/* Adjusts multipliers and weights. @work has an entry for each region, zero if it has no program.
 */
void hs_calibrate(struct hs_regions *regions, const struct engine_totals *work,
		  const struct engine_totals *totals);
