/* The names of functions as people read and type them. In C++ and Rust, one can fill a screen. */
#pragma once

#include "base/types.h"

#define HS_NAME_COLUMNS 80 /* in a table, where a name has its line to itself */

/*
 * @name, with as little left out as makes it fit @columns: first what its brackets hold, from the
 * innermost out, and then its outer scopes. "..." marks each gap. The function's own name, and any
 * text after it, stay even if they do not fit. For g_free().
 */
char *hs_short_name(const char *name, size_t columns);

/* How well what a user typed names a function. */
enum hs_fit {
	HS_FITS_NOT,
	HS_FITS_PART, /* it is somewhere in the name, with "..." for any text */
	HS_FITS_UNQUALIFIED, /* it is the name without scopes or arguments */
	HS_FITS_WHOLE,
};

enum hs_fit hs_name_fit(const char *name, const char *wanted);
