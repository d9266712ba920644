/* Threads that start while counters are being opened on their process. */
#include "capture/scope.h"
#include "unit.h"

static GAsyncQueue *dismissals;
static GPtrArray *threads;

static void *await_dismissal(G_GNUC_UNUSED void *unused)
{
	return g_async_queue_pop(dismissals);
}

static void start_thread(void)
{
	g_ptr_array_add(threads, g_thread_new("newcomer", await_dismissal, NULL));
}

static struct hs_scope own_scope(void)
{
	const struct hs_target target = { .kind = HS_TARGET_PID,
					  .ids = &(int){ getpid() },
					  .id_count = 1 };
	struct hs_scope scope;
	struct hs_err err;

	dismissals = dismissals ?: g_async_queue_new();
	threads = threads ?: g_ptr_array_new();
	assert_ok(hs_scope_init(&scope, &target, 0, &err));
	return scope;
}

static void end_threads(void)
{
	for (u32 i = 0; i < threads->len; i++)
		g_async_queue_push(dismissals, threads);
	while (threads->len)
		g_thread_join(g_ptr_array_steal_index_fast(threads, 0));
}

static u32 count_warnings(const struct hs_scope *scope, const char *part)
{
	g_autoptr(GArray) warnings = g_array_new(FALSE, FALSE, sizeof(struct hs_err));

	hs_scope_warn_of_doubts(scope, warnings);
	if (warnings->len)
		assert_contains(g_array_index(warnings, struct hs_err, 0).cause, part);
	return warnings->len;
}

struct attempts {
	u32 disturbed, opened, undone;
};

static int open_disturbed(void *context, G_GNUC_UNUSED struct hs_err *err)
{
	struct attempts *attempts = context;

	if (attempts->opened++ < attempts->disturbed) {
		start_thread();
		g_usleep(20000);
	}
	return 0;
}

static int undo(void *context, G_GNUC_UNUSED struct hs_err *err)
{
	((struct attempts *)context)->undone++;
	return 0;
}

TEST(attaching_begins_again_until_no_thread_has_started)
{
	struct hs_scope scope = own_scope();
	struct attempts attempts = { .disturbed = 3 };
	struct hs_err err;

	start_thread();
	assert_ok(hs_scope_attach(
		&scope, &(struct hs_attachment){ &attempts, open_disturbed, undo }, &err));
	assert_int_equal(attempts.opened, 4);
	assert_int_equal(attempts.undone, 3);
	assert_int_equal(scope.tids->len, 5);
	assert_int_equal(count_warnings(&scope, ""), 0);
	end_threads();
	hs_scope_release(&scope);
}

TEST(a_process_that_never_rests_is_attached_to_with_a_warning)
{
	struct hs_scope scope = own_scope();
	struct attempts attempts = { .disturbed = UINT32_MAX };
	struct hs_err err;

	assert_ok(hs_scope_attach(
		&scope, &(struct hs_attachment){ &attempts, open_disturbed, undo }, &err));
	assert_int_equal(attempts.opened, attempts.undone + 1);
	assert_int_equal(count_warnings(&scope, "1 of them may not be sampled"), 1);
	end_threads();
	hs_scope_release(&scope);
}

RUN_TESTS(cmocka_unit_test(attaching_begins_again_until_no_thread_has_started),
	  cmocka_unit_test(a_process_that_never_rests_is_attached_to_with_a_warning))
