#include "regions/programs/tracing.h"

#include <fcntl.h>

#include "regions/programs/engine.h"
#include "tracee/dataflow.h"

#define PIPE_BYTES (1 << 20)
#define LEAST_PATIENCE_S 600
#define SLOWEST_INSTRUCTIONS_PER_S 100000
#define MAKE_AGAIN "run 'hwsamp regions --for champsim' on this machine, to make it again"

struct run {
	struct hs_engine_job job;
	const char *path;
	int ret, status;
	struct hs_err err;
};

struct reader {
	const struct hs_trace_sink *sink;
	FILE *steps;
	GArray *code; /* of struct hs_traced_instruction, by the engine's number */
	struct hs_traced_instruction current;
	u64 instructions, most;
	bool is_ended; /* by the sink */
};

static void *run_engine(void *context)
{
	struct run *run = context;
	g_autoptr(GBytes) report = NULL;

	run->ret = hs_engine_run(&run->job, run->path, &report, &run->status, &run->err);
	close(run->job.header.trace_fd);
	return NULL;
}

static void take_code(struct reader *reader, u64 address)
{
	struct engine_code code;

	if (!fread_unlocked(&code, sizeof(code), 1, reader->steps))
		return;
	struct hs_traced_instruction instruction =
		hs_arch_dataflow(code.bytes, MIN(code.size, sizeof(code.bytes)), address);

	g_array_append_val(reader->code, instruction);
}

static void take_execution(struct reader *reader, const struct hs_traced_instruction *instruction)
{
	/* Going back to the same instruction is a REP iteration or a retry, unless it branches. */
	if (instruction->address == reader->current.address && !instruction->branch)
		return;
	reader->current = *instruction;
	if (++reader->instructions <= reader->most)
		reader->is_ended = !reader->sink->execute(reader->sink->context, instruction);
}

/* Valgrind has accesses of its own: it tests a bit of a register by way of the stack. */
static void take_access(const struct reader *reader, u64 address, bool is_store)
{
	if (reader->instructions <= reader->most &&
	    (is_store ? reader->current.may_store : reader->current.may_load))
		reader->sink->access(reader->sink->context, address, is_store);
}

static void read_steps(struct reader *reader)
{
	u64 step;

	while (!reader->is_ended && fread_unlocked(&step, sizeof(step), 1, reader->steps)) {
		enum engine_step_kind kind = step % (1 << ENGINE_STEP_KIND_BITS);
		u64 value = step >> ENGINE_STEP_KIND_BITS;

		if (kind == ENGINE_STEP_CODE)
			take_code(reader, value);
		else if (kind != ENGINE_STEP_EXECUTE)
			take_access(reader, value, kind == ENGINE_STEP_STORE);
		else if (value < reader->code->len)
			take_execution(reader, &g_array_index(reader->code,
							      struct hs_traced_instruction, value));
	}
}

static int check_run(const struct run *run, u64 instructions, u64 least, struct hs_err *err)
{
	if (run->ret) {
		*err = run->err;
		return run->ret;
	}
	if (!instructions)
		return hs_fail(err, ENOEXEC, MAKE_AGAIN, "the engine cannot load %s (status %d)",
			       run->path, run->status);
	if (run->status)
		return hs_fail(err, EINVAL, MAKE_AGAIN,
			       "%s left its recorded path in the engine (status %d)", run->path,
			       run->status);
	if (instructions < least)
		return hs_fail(err, EINVAL, MAKE_AGAIN,
			       "%s ended after %" PRIu64
			       " instructions, and its region ends after %" PRIu64,
			       run->path, instructions, least);
	return 0;
}

int hs_program_trace(const char *path, u64 least, u64 most, const struct hs_trace_sink *sink,
		     struct hs_err *err)
{
	g_autoptr(GArray) code = g_array_new(false, false, sizeof(struct hs_traced_instruction));
	struct reader reader = { .sink = sink, .code = code, .most = most };
	struct run run = { .path = path };
	int ends[2];

	if (access(path, R_OK | X_OK))
		return hs_fail_errno(
			err, errno == EACCES ? "let yourself execute it, with chmod" : MAKE_AGAIN,
			"cannot run %s", path);
	if (pipe2(ends, O_CLOEXEC))
		return hs_fail_errno(err, "raise 'ulimit -n'", "cannot trace %s", path);
	fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
	reader.steps = fdopen(ends[0], "r");
	hs_engine_job_init(&run.job);
	run.job.header.trace_fd = ends[1];
	run.job.cpu_seconds = LEAST_PATIENCE_S + most / SLOWEST_INSTRUCTIONS_PER_S;
	g_array_append_val(run.job.files, ends[1]);
	GThread *engine = g_thread_new("hwsamp", run_engine, &run);

	read_steps(&reader);
	fclose(reader.steps); /* which stops an engine that has more to say */
	g_thread_join(engine);
	hs_engine_job_release(&run.job);
	return reader.is_ended ? 0 : check_run(&run, reader.instructions, least, err);
}
