#include "synthetic.h"

#include <sys/mman.h>

static struct hs_err err;

static void must(int ret)
{
	if (ret)
		g_error("%s", err.cause);
}

struct synthetic synthetic_begin(void)
{
	struct synthetic recording = { .fd = memfd_create("synthetic", 0), .time_ns = HS_NS_PER_S };
	g_autofree char *path = g_strdup_printf("/dev/fd/%d", recording.fd);

	must(hs_writer_open(path, &recording.writer, &err));
	return recording;
}

void synthetic_add(struct synthetic *recording, struct hs_event event)
{
	event.time_ns = recording->time_ns += 1000;
	hs_writer_add(recording->writer, &event);
}

void synthetic_end_chunk(struct synthetic *recording)
{
	must(hs_writer_flush(recording->writer, &err));
}

GBytes *synthetic_finish(struct synthetic *recording)
{
	must(hs_writer_finish(recording->writer, &err));
	hs_writer_free(recording->writer);
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(recording->fd, FALSE, NULL);

	hs_close_fd(&recording->fd);
	return g_mapped_file_get_bytes(file);
}

struct hs_aggregator *synthetic_read(GBytes *contents, const struct hs_aggregator_options *options)
{
	static const struct hs_aggregator_options plain;
	struct hs_input *input;

	must(hs_input_open_bytes("synthetic", contents, &input, &err));
	struct hs_aggregator *aggregator = hs_aggregator_of_input(input, options ?: &plain);

	must(hs_aggregator_finish(aggregator, &err));
	return aggregator;
}
