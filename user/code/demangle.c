#include "code/demangle.h"

#include <libiberty/demangle.h>

#include "code/plt.h"

char *hs_demangle(const char *symbol)
{
	g_autofree char *unversioned = g_strndup(symbol, strcspn(symbol, "@"));
	g_autofree char *plain = cplus_demangle(unversioned, DMGL_AUTO | DMGL_ANSI);

	return g_strconcat(plain ?: unversioned,
			   g_str_has_suffix(symbol, HS_PLT_SUFFIX) ? HS_PLT_SUFFIX : "", NULL);
}
