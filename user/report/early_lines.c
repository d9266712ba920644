#include "report/early_lines.h"

#define BATCHES_PER_LOOK 64
#define LEAST_PERCENT 5

static void look(const struct hs_profile *profile)
{
	hs_for_each(const struct hs_image, image, profile->images.all)
		if (image->samples * 100 >= profile->samples * LEAST_PERCENT && image->provider &&
		    image->provider->expect_lines)
			image->provider->expect_lines(image->provider);
}

static int on_batch_done(void *context, bool is_last, G_GNUC_UNUSED struct hs_err *err)
{
	const struct hs_aggregator *aggregator = context;

	if (!is_last && aggregator->batches % BATCHES_PER_LOOK == 0)
		look(aggregator->profile);
	return 0;
}

void hs_open_lines_early(struct hs_aggregator *aggregator)
{
	hs_aggregator_observe(aggregator, (struct hs_observer){ .context = aggregator,
								.batch_done = on_batch_done });
}
