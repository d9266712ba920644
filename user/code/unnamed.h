/* Why code has no name. */
#pragma once

#include "code/image.h"

/*
 * A phrase, such as "its file was not found", for @function of @image, or for the code there that
 * no function is known for (NULL). NULL if it has a name.
 */
const char *hs_why_unnamed(const struct hs_image *image, const struct hs_function *function);

/* Returns false unless a file was found for @image and refused; then fills @warning. */
bool hs_explain_refusal(const struct hs_image *image, struct hs_err *warning);
