#include "unit.h"

#include <math.h>

#include "cluster/quadrature.h"

#define POINTS 21
#define DIMENSIONS 2

/* A steady run between a start-up of other code, with few instructions, and a short last piece. */
static u32 only_choice(double most_cost)
{
	float coordinates[POINTS][DIMENSIONS];
	struct hs_points places = { POINTS, DIMENSIONS, coordinates[0], NULL };
	struct hs_quadrature_point points[POINTS];

	for (u32 i = 0; i < POINTS; i++) {
		double size = i == POINTS - 1 ? 0.3 : 1;

		coordinates[i][0] = !i;
		coordinates[i][1] = (float)i / POINTS;
		points[i] = (struct hs_quadrature_point){
			.size = size, .mass = 1, .costs = { size, i ? size : 0 }, .appeal = 1
		};
		points[i].trend[!i] = size;
	}
	hs_auto(hs_quadrature) struct hs_quadrature *quadrature = hs_quadrature_choose(
		&places, points, &(struct hs_quadrature_limits){ 1, most_cost });

	assert_int_equal(quadrature->count, 1);
	return quadrature->chosen[0];
}

TEST(a_single_point_is_a_typical_one_and_not_the_cheapest)
{
	assert_in_range(only_choice(INFINITY), POINTS / 3, 2 * POINTS / 3);
	assert_in_range(only_choice(1), POINTS / 3, 2 * POINTS / 3);
}

RUN_TESTS(cmocka_unit_test(a_single_point_is_a_typical_one_and_not_the_cheapest))
