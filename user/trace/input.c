#include "trace/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "trace/perf/perf_data.h"
#include "trace/perf/perf_directory.h"

#define MAX_PIPED_BYTES (UINT64_C(2) << 30)

static const struct hs_input_format *const formats[] = { &hs_perf_data_format,
							 &hs_recording_format };

static const struct hs_input_format *format_of(struct hs_cursor contents)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i]->recognises(contents))
			return formats[i];
	return NULL;
}

/* @source has the path, and the fields that describe the files. */
static int open_contents(const struct hs_input *source, struct hs_input **out, struct hs_err *err)
{
	struct hs_cursor bytes = hs_cursor_over(g_bytes_get_data(source->contents, NULL),
						g_bytes_get_size(source->contents));
	const struct hs_input_format *format = format_of(bytes);

	if (!format)
		return hs_fail(err, EINVAL,
			       "name a file written by 'hwsamp record' or 'perf record'",
			       "%s is %s", source->path,
			       hs_cursor_left(&bytes) ? "not a recording" : "empty");
	hs_auto(hs_input) struct hs_input *input = g_new(struct hs_input, 1);

	*input = (struct hs_input){ .format = format,
				    .path = g_strdup(source->path),
				    .contents = g_bytes_ref(source->contents),
				    .rings = source->rings ? g_ptr_array_ref(source->rings) : NULL,
				    .lacks_a_ring = source->lacks_a_ring,
				    .is_mapped = source->is_mapped,
				    .written_unix_ns = source->written_unix_ns };
	int ret = format->open(input, bytes, err);

	if (!ret)
		*out = g_steal_pointer(&input);
	return ret;
}

int hs_input_open_bytes(const char *name, GBytes *contents, struct hs_input **out,
			struct hs_err *err)
{
	return open_contents(&(struct hs_input){ .path = (char *)name, .contents = contents }, out,
			     err);
}

/* Returns NULL, with errno set, if it fails. */
static GBytes *map_file(const char *path, u64 *written_unix_ns)
{
	hs_auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	g_autoptr(GMappedFile) file = fd >= 0 ? g_mapped_file_new_from_fd(fd, FALSE, NULL) : NULL;
	struct stat status;

	if (!file || fstat(fd, &status))
		return NULL;
	*written_unix_ns =
		MAX(*written_unix_ns, status.st_mtim.tv_sec * HS_NS_PER_S + status.st_mtim.tv_nsec);
	return g_mapped_file_get_bytes(file);
}

static int explain_unreadable(const char *path, struct hs_err *err)
{
	return hs_fail_errno(err, "a recording is private to its owner: use sudo, or chown it",
			     "cannot read %s", path);
}

/* @file is @source's path, or the header in that directory. */
static int open_mapped(struct hs_input source, const char *file, struct hs_input **out,
		       struct hs_err *err)
{
	g_autoptr(GBytes) contents = map_file(file, &source.written_unix_ns);

	if (!contents)
		return explain_unreadable(file, err);
	source.contents = contents;
	source.is_mapped = true;
	return open_contents(&source, out, err);
}

static int open_directory(const char *path, struct hs_input **out, struct hs_err *err)
{
	if (access(path, R_OK | X_OK))
		return explain_unreadable(path, err);
	if (!hs_is_perf_directory(path))
		return hs_fail(err, EISDIR,
			       "name a file in it: of regions, sampling.hws (or open report.html)",
			       "%s is a directory, not a recording", path);
	g_autoptr(GPtrArray) rings = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	struct hs_input source = { .path = (char *)path, .rings = rings };
	g_autoptr(GPtrArray) paths = hs_perf_directory_rings(path, &source.lacks_a_ring);
	g_autofree char *header = g_build_filename(path, HS_PERF_DIRECTORY_HEADER, NULL);

	for (u32 i = 0; i < paths->len; i++) {
		GBytes *ring = map_file(paths->pdata[i], &source.written_unix_ns);

		if (!ring)
			return explain_unreadable(paths->pdata[i], err);
		g_ptr_array_add(rings, ring);
	}
	return open_mapped(source, header, out, err);
}

int hs_input_open(const char *path, struct hs_input **out, struct hs_err *err)
{
	struct stat status;
	size_t size;
	char *data;

	if (!strcmp(path, "-"))
		path = "/dev/stdin";
	if (stat(path, &status))
		return hs_fail_errno(err, "check the path", "cannot open %s", path);
	if (S_ISREG(status.st_mode))
		return open_mapped((struct hs_input){ .path = (char *)path }, path, out, err);
	if (S_ISDIR(status.st_mode))
		return open_directory(path, out, err);
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return hs_fail(err, EINVAL,
			       "name a file written by 'hwsamp record' or 'perf record'",
			       "%s is a device, not a recording", path);

	int ret = hs_file_read(path, MAX_PIPED_BYTES, &data, &size, err);

	if (ret)
		return ret;
	g_autoptr(GBytes) contents = g_bytes_new_take(data, size);

	return hs_input_open_bytes(path, contents, out, err);
}

int hs_input_reopen(const struct hs_input *input, struct hs_input **out, struct hs_err *err)
{
	return open_contents(input, out, err);
}

void hs_input_free(struct hs_input *input)
{
	if (!input)
		return;
	input->format->close(input->reader);
	g_bytes_unref(input->contents);
	g_clear_pointer(&input->rings, g_ptr_array_unref);
	g_free(input->path);
	g_free(input);
}

static double seconds(u64 ns)
{
	return (double)ns / HS_NS_PER_S;
}

static void explain_gaps(const struct hs_input *input, struct hs_err *warning)
{
	const struct hs_damage *damage = &input->damage;
	g_autofree char *when =
		damage->until_ns > damage->from_ns
			? g_strdup_printf(", between %.3f s and %.3f s", seconds(damage->from_ns),
					  seconds(damage->until_ns))
			: NULL;

	hs_err_set(warning, "copy the file again if there is a good copy",
		   "%s is damaged%s: %" PRIu64 " of its %s (%" PRIu64
		   " bytes) could not be read, and their samples are missing%s",
		   input->path, damage->truncated ? " and truncated" : "", damage->chunks,
		   input->format == &hs_recording_format ? "chunks" : "records", damage->bytes,
		   when ?: "");
}

bool hs_input_explain_damage(const struct hs_input *input, struct hs_err *warning)
{
	const struct hs_damage *damage = &input->damage;
	g_autofree char *what =
		damage->read_ns ? g_strdup_printf("its first %.3f s", seconds(damage->read_ns))
				: g_strdup("what came before the cut");

	if (damage->chunks)
		explain_gaps(input, warning);
	else if (input->lacks_a_ring)
		hs_err_set(warning, "copy the whole directory again",
			   "%s is truncated: a file data.N is missing from it, with its samples",
			   input->path);
	else if (damage->truncated)
		hs_err_set(
			warning, NULL,
			"%s is truncated: its recorder was killed or is still running, or the file was cut; %s could be read",
			input->path, what);
	return damage->chunks || damage->truncated;
}
