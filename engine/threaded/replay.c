/* Answers calls to the outside world from the log. */
#include "runtime.h"

#include <linux/uio.h>

#define LOG ((struct threads_log *)THREADS_LOG)

static struct threads_stream *stream_of(__u64 key)
{
	for (__u64 low = 0, high = LOG->stream_count; low < high;) {
		struct threads_stream *middle = &LOG->streams[(low + high) / 2];

		if (middle->key == key)
			return middle;
		if (middle->key < key)
			low = middle - LOG->streams + 1;
		else
			high = middle - LOG->streams;
	}
	park();
}

static void scatter(const struct threads_output *output, const struct iovec *vectors, __u64 count)
{
	for (__u64 done = 0, part; done < output->size; done += part, vectors++) {
		if (!count--)
			park();
		part = output->size - done < vectors->iov_len ? output->size - done
							      : vectors->iov_len;
		copy_bytes((__u64)vectors->iov_base, output->bytes + done, part);
	}
}

static void deliver(const struct threads_output *output, const __u64 *arguments, __u64 mapping)
{
	const __u64 *place = &arguments[output->argument];

	if (output->kind == THREADS_TO_MAPPING)
		scatter(output, &(struct iovec){ (void *)mapping, arguments[1] }, 1);
	else if (output->kind == THREADS_TO_VECTORS)
		scatter(output, (const struct iovec *)*place, place[1]);
	else if (output->kind == THREADS_TO_BUFFER)
		scatter(output, &(struct iovec){ (void *)*place, place[1] }, 1);
	else if (*place)
		copy_bytes(*place, output->bytes, output->size);
}

long replay(__u64 number, const __u64 *arguments)
{
	if (number >= THREADS_CALL_NUMBERS)
		return -ENOSYS;
	struct threads_stream *stream =
		stream_of(threads_key(LOG->keys[number], number, arguments));
	__u32 taken = ADD(stream->taken, 1);

	if (taken > stream->count && !stream->repeats)
		park();
	const struct threads_answer *answer = (const struct threads_answer *)stream->answers +
					      (taken < stream->count ? taken : stream->count) - 1;
	long result =
		number == __NR_mmap && answer->result >= 0 ? map_memory(arguments) : answer->result;

	for (int i = 0; i < THREADS_OUTPUTS; i++)
		if (answer->outputs[i].size)
			deliver(&answer->outputs[i], arguments, result);
	return result;
}
