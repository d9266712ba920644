/* cmocka, and what all unit tests share. They run from the top of the checkout. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                           \
	int main(void)                                                           \
	{                                                                        \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };               \
                                                                                 \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL); \
	}

/* For a call that takes a struct hs_err named err. */
#define assert_ok(call)                            \
	do {                                       \
		if (call)                          \
			fail_msg("%s", err.cause); \
	} while (0)

/* cmocka's comparisons of floating-point numbers pass on NaN. This one fails. */
#undef assert_float_equal
#undef assert_double_equal
#pragma GCC poison assert_float_equal assert_double_equal
#define assert_near(value, expected, tolerance)                                     \
	do {                                                                        \
		if (!(fabs((value) - (expected)) <= (tolerance)))                   \
			fail_msg("%s is %.12g, not %.12g", #value, (double)(value), \
				 (double)(expected));                               \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("'%s' is not in '%s'", part, text); \
	} while (0)

/* Skips the test, saying why, unless ../shared/@name exists. Under CI it fails instead. */
void need_shared(const char *name);

/* A path in a directory that is removed at exit. It stays valid until then. */
const char *scratch_path(const char *name);
