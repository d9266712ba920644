/*
 * Large line tables take so long to read that the rings would overflow, so they are read when
 * sampling is over, and only for images that turned out to matter.
 */
#pragma once

#include "profile/profile.h"

/* Reads those of a @function of @image, if they are still unread and that is worth its time. */
void hs_fetch_late_lines(const struct hs_profile *profile, const struct hs_image *image,
			 struct hs_function *function);
