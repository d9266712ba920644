/*
 * usage: invent FILE <SCRIPT
 * Writes the recording that a script describes, so that every figure of its report is known.
 *
 *   event NAME PERIOD       cpu-clock and instructions have their units; first, if at all
 *   stacks                  samples have callers; before the first task
 *   target TEXT             likewise
 *   object PATH BUILD       holds the functions that are named from here on; BUILD is 1 to 255
 *   task PID TID NAME       does what follows
 *   run SAMPLES STACK
 *   stall BYTES             samples land that far into their function from here on
 *   block MILLISECONDS STACK
 *   wait MILLISECONDS
 *
 * A STACK is "outer|inner", with escapes as in C. It may begin with "[cut]". "a^b" is b inlined
 * into a, "k:a" is in the kernel, and a function that begins with "?" has no name.
 */
#include <err.h>

#include "code/image.h"
#include "trace/hws/writer.h"

#define OBJECT_BYTES (1 << 24)
#define FUNCTION_BYTES 16
#define KERNEL_CODE UINT64_C(0xffffffff81000000)

static struct hs_writer *writer;
static struct hs_session session = { .source = "perf", .evidence = HS_EVIDENCE_TIMER };
static struct hs_stream stream = { .name = "cpu-clock",
				   .unit = HS_UNIT_NANOSECONDS,
				   .flags = HS_STREAM_USER | HS_STREAM_KERNEL,
				   .period = HS_NS_PER_MS };
static struct hs_map object = { OBJECT_BYTES, OBJECT_BYTES, .path = "/invented/app" };
static GHashTable *addresses; /* of each function */
static u64 now_ns = HS_NS_PER_S, running_ns, stall;
static u32 pid, tid, functions;

static void add(struct hs_event event)
{
	event.pid = pid;
	event.tid = tid;
	event.time_ns = now_ns;
	hs_writer_add(writer, &event);
}

static u64 define(const char *frame)
{
	static const u8 nops[FUNCTION_BYTES] = { [0 ... FUNCTION_BYTES - 2] = 0x90, 0xc3 };
	bool is_kernel = g_str_has_prefix(frame, "k:");
	g_auto(GStrv) names = g_strsplit(frame + (is_kernel ? 2 : 0), "^", 0);
	u64 start = (is_kernel ? KERNEL_CODE : 0) + (u64)functions++ * FUNCTION_BYTES;
	struct hs_buffer inlines = {};

	for (u32 depth = 0; names[depth + 1]; depth++) {
		hs_buffer_varint(&inlines, 0);
		hs_buffer_varint(&inlines, FUNCTION_BYTES);
		hs_buffer_varint(&inlines, depth);
		hs_buffer_varint(&inlines, 7);
		hs_buffer_string(&inlines, names[depth + 1]);
		hs_buffer_string(&inlines, "caller.c");
	}
	add((struct hs_event){ .type = HS_EVENT_CODE,
			       .code = { is_kernel ? HS_KERNEL_NAME : object.path,
					 object.build_id,
					 .start = start,
					 FUNCTION_BYTES,
					 start,
					 **names == '?' ? "" : *names,
					 { nops, FUNCTION_BYTES },
					 .inlines = { inlines.data, inlines.size } } });
	hs_buffer_release(&inlines);
	return start + (is_kernel ? 0 : object.start);
}

/* Innermost first. */
static GArray *read_stack(const char *text, bool *is_cut)
{
	g_autofree char *plain = g_strcompress(text);
	g_auto(GStrv) frames = g_strsplit(plain, "|", 0);
	GArray *stack = g_array_new(FALSE, FALSE, sizeof(u64));

	*is_cut = !g_strcmp0(*frames, "[cut]");
	for (char **frame = frames + *is_cut; *frame; frame++) {
		u64 address =
			GPOINTER_TO_SIZE(g_hash_table_lookup(addresses, *frame)) ?: define(*frame);

		g_hash_table_insert(addresses, g_strdup(*frame), GSIZE_TO_POINTER(address));
		g_array_prepend_val(stack, address);
	}
	return stack;
}

static void run(u64 samples, const char *text)
{
	bool is_cut, has_stacks = stream.flags & HS_STREAM_STACKS;
	g_autoptr(GArray) stack = read_stack(text, &is_cut);
	const u64 *frames = (u64 *)stack->data;
	struct hs_sample sample = {
		*frames + stall, stream.period,
		.flags = (stream.unit == HS_UNIT_NANOSECONDS ? HS_SAMPLE_TIMER : 0) |
			 (has_stacks ? HS_SAMPLE_STACK : 0) | (is_cut ? HS_SAMPLE_STACK_CUT : 0),
		.caller_count = has_stacks ? stack->len - 1 : 0, .callers = frames + 1
	};

	running_ns += samples * HS_NS_PER_MS;
	while (samples--) {
		now_ns += HS_NS_PER_MS;
		add((struct hs_event){ .type = HS_EVENT_SAMPLE, .sample = sample });
	}
}

static void stay_off_cpu(u64 waiting_ns, u64 blocked_ns, const char *text)
{
	bool is_cut;
	g_autoptr(GArray) stack = read_stack(text, &is_cut);

	now_ns += waiting_ns + blocked_ns;
	add((struct hs_event){ .type = HS_EVENT_WALL_TIME,
			       .wall_time = { running_ns,
					      waiting_ns,
					      blocked_ns,
					      is_cut,
					      { (u64 *)stack->data, stack->len } } });
	running_ns = 0;
}

static void begin_task(u32 new_pid, char *text)
{
	if (!pid) {
		add((struct hs_event){ .type = HS_EVENT_SESSION, .session = session });
		add((struct hs_event){ .type = HS_EVENT_STREAM, .stream = stream });
	}
	pid = new_pid;
	tid = g_ascii_strtoull(text, &text, 10);
	running_ns = 0;
	add((struct hs_event){ .type = HS_EVENT_COMM, .comm = { g_strchug(text) } });
	add((struct hs_event){ .type = HS_EVENT_MAP, .map = object });
}

static void begin_object(const char *path, u8 build)
{
	object = (struct hs_map){ object.start + OBJECT_BYTES, OBJECT_BYTES, 0,
				  g_intern_string(path),
				  .build_id = { .size = 20, .bytes = { build } } };
	functions = 0;
	if (pid)
		add((struct hs_event){ .type = HS_EVENT_MAP, .map = object });
}

static void choose_event(const char *name, u64 period)
{
	stream.name = g_intern_string(name);
	stream.period = period;
	if (strcmp(name, "cpu-clock") != 0)
		stream.unit = strcmp(name, "instructions") ? HS_UNIT_OTHER : HS_UNIT_INSTRUCTIONS;
}

static void obey(char *rest)
{
	const char *verb = strsep(&rest, " "), *word = strsep(&rest, " ") ?: "";
	u64 number = g_ascii_strtoull(word, NULL, 10);

	if (!strcmp(verb, "stacks"))
		stream.flags |= HS_STREAM_STACKS;
	else if (!strcmp(verb, "target"))
		session.target = g_intern_string(word);
	else if (!strcmp(verb, "stall"))
		stall = number;
	else if (!strcmp(verb, "wait"))
		stay_off_cpu(number * HS_NS_PER_MS, 0, "");
	else if (!strcmp(verb, "block"))
		stay_off_cpu(0, number * HS_NS_PER_MS, rest ?: "");
	else if (rest && !strcmp(verb, "event"))
		choose_event(word, g_ascii_strtoull(rest, NULL, 10));
	else if (rest && !strcmp(verb, "object"))
		begin_object(word, g_ascii_strtoull(rest, NULL, 10));
	else if (rest && !strcmp(verb, "task"))
		begin_task(number, rest);
	else if (rest && !strcmp(verb, "run"))
		run(number, rest);
	else
		errx(2, "cannot %s", verb);
}

int main(int argc, char **argv)
{
	g_autofree char *line = NULL;
	struct hs_err err;
	size_t size;

	if (argc != 2)
		errx(2, "usage: invent FILE <SCRIPT");
	if (hs_writer_open(argv[1], &writer, &err))
		errx(1, "%s", err.cause);
	addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	while (getline(&line, &size, stdin) > 0)
		obey(g_strstrip(line));
	if (hs_writer_finish(writer, &err))
		errx(1, "%s", err.cause);
	hs_writer_free(writer);
	return 0;
}
