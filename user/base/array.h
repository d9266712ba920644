/* Walking, ordering and searching GLib's arrays and lists. Included by base/types.h. */
#pragma once

#include <glib.h>

static inline void *hs_array_item(const GArray *array, size_t index, size_t size)
{
	return array->data + index * size;
}

static inline void *hs_ptr_array_item(const GPtrArray *array, size_t index,
				      G_GNUC_UNUSED size_t size)
{
	return array->pdata[index];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types, and names to declare */
/* clang-format off */

/*
 * Declares `type *item`, and points it to each element of a GArray or each target of a GPtrArray.
 * The array may grow meanwhile. The inner loop runs once and only declares @item; a `break` leaves
 * its flag clear, which ends the outer loop too.
 */
#define hs_for_each(type, item, array)							\
	for (size_t item##_index = 0, item##_done = 1;					\
	     item##_done && item##_index < (array)->len; item##_index++)		\
		for (type *item = (item##_done = 0, _Generic((array),			\
			GArray *: hs_array_item, const GArray *: hs_array_item,		\
			default: hs_ptr_array_item)(array, item##_index, sizeof(type)));	\
		     !item##_done; item##_done = 1)

/* Likewise for the data of a GList from its link @first, which the body must not unlink. */
#define hs_for_each_linked(type, item, first)						\
	for (const GList *item##_link = (first), *item##_next = NULL; item##_link;	\
	     item##_link = item##_next, item##_next = NULL)				\
		for (type *item = item##_link->data, *item##_once = item; item##_once;	\
		     item##_once = NULL, item##_next = item##_link->next)

#define HS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a function for qsort() and its kin. @order compares the elements *a and *b. */
#define HS_DEFINE_ORDER(name, type, order)			\
	static int name(const void *left, const void *right)	\
	{							\
		type const *a = left;				\
		type const *b = right;				\
								\
		return order;					\
	}

/*
 * The first @index from @first and below @end for which @holds is true; else @end. Once true, it
 * must be true for every later one.
 */
#define hs_bisect(index, first, end, holds)				\
	({								\
		size_t low_ = (first), high_ = (end);			\
									\
		while (low_ < high_) {					\
			size_t index = low_ + (high_ - low_) / 2;	\
									\
			if (holds)					\
				high_ = index;				\
			else						\
				low_ = index + 1;			\
		}							\
		low_;							\
	})

/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
