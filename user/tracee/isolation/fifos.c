#include "tracee/isolation/fifos.h"

#include <fcntl.h>

#include "tracee/isolation/input_replay.h"

struct fifo {
	GPtrArray *replays; /* one for each opening */
	u32 reads; /* openings in this run */
	bool is_written, is_private; /* the command has both ends, so it leads nowhere else */
};

struct hs_fifos {
	GHashTable *by_path;
	struct hs_drain *drain;
	bool were_read;
};

static void free_fifo(void *data)
{
	g_ptr_array_unref(((struct fifo *)data)->replays);
	g_free(data);
}

struct hs_fifos *hs_fifos_new(void)
{
	struct hs_fifos *fifos = g_new0(struct hs_fifos, 1);

	fifos->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_fifo);
	return fifos;
}

void hs_fifos_free(struct hs_fifos *fifos)
{
	if (fifos)
		g_hash_table_unref(fifos->by_path);
	g_free(fifos);
}

bool hs_fifos_were_read(const struct hs_fifos *fifos)
{
	return fifos->were_read;
}

void hs_fifos_begin(struct hs_fifos *fifos, struct hs_drain *drain)
{
	fifos->drain = drain;
}

static struct hs_answer open_to_read(struct hs_fifos *fifos, struct fifo *fifo, const char *path)
{
	struct hs_err err;
	int fd = -1;

	if (fifo->reads == fifo->replays->len) {
		if (!fifos->drain)
			return HS_PROCEED;
		int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (source < 0)
			return HS_RETURN(-errno);
		g_ptr_array_add(fifo->replays, hs_input_replay_new(source));
		fifos->were_read = true;
	}
	int ret = hs_input_replay_begin(fifo->replays->pdata[fifo->reads++], !fifos->drain, &fd,
					&err);

	if (!ret)
		return (struct hs_answer){ .kind = HS_CALL_OPENS, .value = fd };
	hs_close_fd(&fd);
	return HS_RETURN(ret);
}

struct hs_answer hs_fifos_open(struct hs_fifos *fifos, const char *path, int flags)
{
	struct fifo *fifo = g_hash_table_lookup(fifos->by_path, path);
	int access = flags & O_ACCMODE, ends[2];

	if (!fifo) {
		fifo = g_new0(struct fifo, 1);
		fifo->replays =
			g_ptr_array_new_with_free_func((GDestroyNotify)hs_input_replay_free);
		g_hash_table_insert(fifos->by_path, g_strdup(path), fifo);
	}
	fifo->is_written |= access != O_RDONLY;
	fifo->is_private |= fifo->is_written && (access != O_WRONLY || fifo->reads);
	if (fifo->is_private)
		return fifos->drain ? HS_REFUSE(-EACCES, "use both ends of the FIFO %s", path)
				    : HS_PROCEED;
	if (access == O_RDONLY)
		return open_to_read(fifos, fifo, path);
	if (!fifos->drain)
		return HS_PROCEED;
	if (pipe2(ends, O_CLOEXEC))
		return HS_RETURN(-errno);
	hs_drain_add(fifos->drain, ends[0], NULL);
	return (struct hs_answer){ .kind = HS_CALL_OPENS, .value = ends[1] };
}

int hs_fifos_end(struct hs_fifos *fifos, struct hs_err *err)
{
	GHashTableIter iterator;
	struct fifo *fifo;
	int ret = 0;

	g_hash_table_iter_init(&iterator, fifos->by_path);
	while (g_hash_table_iter_next(&iterator, NULL, (void **)&fifo)) {
		for (u32 i = 0; i < fifo->reads; i++)
			ret = hs_input_replay_end(fifo->replays->pdata[i], err) ?: ret;
		fifo->reads = 0;
	}
	return ret;
}
