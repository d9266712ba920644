/* `hwsamp top` on a terminal: supplies the screen with snapshots, live or from a recording. */
#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/capture.h"
#include "cli/recording.h"
#include "cli/top.h"
#include "cli/top_output.h"
#include "monitor/monitor.h"
#include "monitor/replay.h"
#include "tui/tui.h"

#define FIRST_UPDATE_NS (500 * HS_NS_PER_MS)
#define WORK_SLICE_NS (10 * HS_NS_PER_MS)
/* Between looks at the terminal's size, and between the frames of a fast replay. */
#define TICK_NS (100 * HS_NS_PER_MS)

struct session {
	const struct hs_top_options *options;
	struct hs_playback playback;
	struct hs_tui *tui;
	u64 updates;
	bool has_reached_limit; /* of -n or --duration */
	u64 due_ns; /* of the next update */
};

static void begin_session(struct session *session, const struct hs_top_options *options)
{
	*session = (struct session){ .options = options,
				     .playback = { .path = options->path,
						   .interval_ns = options->interval_ns,
						   .speed = 1,
						   .seeking_percent = NAN } };
	session->tui = hs_tui_new(&options->query, &session->playback);
}

static void end_session(struct session *session)
{
	hs_tui_free(session->tui);
	hs_terminal_close();
}

static bool is_over(const struct session *session, unsigned requests)
{
	return requests & HS_REQUEST_QUIT || hs_terminal_wants_quit() || session->has_reached_limit;
}

static void wait_for_key(u64 until_ns)
{
	u64 now_ns = hs_now_ns(), wait_ns = until_ns - MIN(until_ns, now_ns);

	poll(&(struct pollfd){ hs_terminal_fd(), POLLIN, 0 }, 1,
	     (MIN(wait_ns, TICK_NS) + HS_NS_PER_MS - 1) / HS_NS_PER_MS);
}

static char *unused_recording_name(void)
{
	for (int number = 1;; number++) {
		g_autofree char *name = g_strdup_printf("top-%d.hws", number);

		if (access(name, F_OK))
			return g_steal_pointer(&name);
	}
}

static void save_view(struct session *session, struct hs_flight_recorder *flight)
{
	g_autofree char *path = g_strdup(session->options->output) ?: unused_recording_name();
	struct hs_excerpt excerpt = hs_tui_excerpt(session->tui);
	struct hs_saved saved;
	struct hs_err err;

	if (hs_flight_recorder_save(flight, &excerpt, path, &saved, &err)) {
		hs_tui_say_failure(session->tui, &err);
	} else {
		g_autofree char *length = hs_duration_text(saved.length_ns),
				*quoted = hs_shell_word(path);

		hs_tui_say(session->tui,
			   "Saved %" PRIu64 " samples, %s. Next: hwsamp regions -o DIR %s",
			   saved.samples, length, quoted);
	}
	hs_tui_draw(session->tui);
}

/* Returns false when it is time to quit. */
static bool answer_keys(struct session *session, struct hs_flight_recorder *flight,
			unsigned *requests)
{
	*requests = hs_tui_take_keys(session->tui);
	if (*requests & HS_REQUEST_SAVE)
		save_view(session, flight);
	return !is_over(session, *requests);
}

static void show(struct session *session, struct hs_snapshot *snapshot)
{
	const struct hs_top_options *options = session->options;

	session->has_reached_limit =
		++session->updates == options->updates ||
		(snapshot->has_ended && (options->updates || options->live.duration_s));
	hs_tui_show(session->tui, snapshot);
	hs_tui_draw(session->tui);
}

struct live_run {
	struct hs_aggregator *aggregator;
	struct hs_monitor *monitor;
	struct hs_flight_recorder *flight;
	struct hs_held_output output;
	struct hs_snapshot *newest; /* not yet shown, because the view is paused */
};

static int sample_a_while(struct session *session, struct live_run *run, struct hs_err *err)
{
	if (run->aggregator->has_ended) {
		wait_for_key(UINT64_MAX);
		return 0;
	}
	int ret = hs_aggregator_run_until(run->aggregator,
					  MIN(session->due_ns, hs_now_ns() + TICK_NS),
					  hs_terminal_fd(), err);
	u64 interval_ns = session->playback.interval_ns, now_ns = hs_now_ns();

	if (ret || (now_ns < session->due_ns && !run->aggregator->has_ended))
		return ret;
	session->due_ns = MAX(session->due_ns + interval_ns, now_ns + interval_ns / 2);
	hs_snapshot_free(run->newest);
	run->newest = hs_monitor_snapshot_live(run->monitor);
	return 0;
}

static int watch_live(struct session *session, struct live_run *run, struct hs_err *err)
{
	const GArray *warnings = hs_capture_warnings(run->aggregator->capture);
	unsigned requests;
	int ret = 0;

	for (u32 i = 0; i < warnings->len; i++)
		hs_tui_warn(session->tui, &g_array_index(warnings, struct hs_err, i));
	hs_tui_show(session->tui, hs_monitor_snapshot_live(run->monitor));
	hs_tui_draw(session->tui);
	session->due_ns = hs_now_ns() + HS_DRAIN_INTERVAL_NS +
			  MIN(session->playback.interval_ns, FIRST_UPDATE_NS);
	while (!ret && answer_keys(session, run->flight, &requests)) {
		if (run->newest && !session->playback.is_paused)
			show(session, g_steal_pointer(&run->newest));
		else
			ret = sample_a_while(session, run, err);
		hs_held_output_trim(&run->output);
	}
	return ret;
}

static int open_live(const struct hs_top_options *options, struct live_run *run, struct hs_err *err)
{
	struct hs_live_options live = options->live;

	live.config.target.setup = &run->output.setup;
	int ret = hs_held_output_open(&run->output, err)
			  ?: hs_live_open(&live, &options->analysis, &run->aggregator, err);
	if (ret)
		return ret;
	run->monitor = hs_monitor_new(run->aggregator);
	run->flight = hs_flight_recorder_new(run->aggregator, HS_MONITOR_HISTORY_NS,
					     HS_FLIGHT_RECORDER_BYTES);
	return hs_live_start(run->aggregator, &options->live, err);
}

static int run_live(const struct hs_top_options *options)
{
	struct live_run run = {};
	struct session session;
	struct hs_err err;

	begin_session(&session, options);
	int ret = open_live(options, &run, &err) ?: hs_terminal_open(&options->look, &err) ?: watch_live(&session, &run, &err);

	end_session(&session);
	hs_held_output_show(&run.output);
	if (!ret)
		hs_live_end_program(run.aggregator);
	hs_snapshot_free(run.newest);
	hs_aggregator_free(run.aggregator);
	return ret ? hs_report_failure(&err) : HS_EXIT_DONE;
}

/* A fast replay takes longer steps, not more of them. */
static u64 frame_ns(const struct hs_playback *playback)
{
	return MAX(playback->interval_ns / playback->speed, MIN(TICK_NS, playback->interval_ns));
}

static bool is_playing(const struct session *session, const struct hs_replay *replay)
{
	return !session->playback.is_paused && isnan(hs_replay_progress_percent(replay)) &&
	       !hs_replay_aggregator(replay)->has_ended;
}

static int steer_replay(struct session *session, struct hs_replay *replay, unsigned requests,
			struct hs_err *err)
{
	struct hs_playback *playback = &session->playback;
	u64 now_ns = hs_now_ns();

	session->due_ns = MIN(session->due_ns, now_ns + frame_ns(playback));
	if (!(requests & HS_REQUEST_SEEK)) {
		if (now_ns < session->due_ns || !is_playing(session, replay))
			return 0;
		playback->position_ns += llround(frame_ns(playback) * playback->speed);
	}
	session->due_ns = now_ns + frame_ns(playback);
	return hs_replay_aim(replay, playback->position_ns, playback->interval_ns, err);
}

static void show_arrival(struct session *session, const struct hs_replay *replay,
			 struct hs_snapshot *snapshot)
{
	struct hs_err damage;

	session->playback.position_ns = snapshot->time_ns - snapshot->start_ns;
	session->playback.seeking_percent = NAN;
	if (snapshot->has_ended &&
	    hs_input_explain_damage(hs_replay_aggregator(replay)->input, &damage))
		hs_tui_warn(session->tui, &damage);
	show(session, snapshot);
}

static int read_a_while(struct session *session, struct hs_replay *replay, struct hs_err *err)
{
	struct hs_playback *playback = &session->playback;
	struct hs_playback before = *playback;
	struct hs_snapshot *snapshot;
	int ret = hs_replay_work(replay, WORK_SLICE_NS, &snapshot, err);
	double percent = floor(hs_replay_progress_percent(replay));

	playback->length_ns = hs_replay_length_ns(replay);
	if (snapshot) {
		show_arrival(session, replay, snapshot);
		return ret;
	}
	/* The steps of a replay that keeps up are not announced. */
	if (hs_now_ns() > session->due_ns - frame_ns(playback) + 2 * TICK_NS)
		playback->seeking_percent = percent;
	bool has_moved = !isnan(playback->seeking_percent) &&
			 playback->seeking_percent != before.seeking_percent;

	if (session->updates && (has_moved || playback->length_ns != before.length_ns))
		hs_tui_draw(session->tui);
	return ret;
}

static int watch_replay(struct session *session, struct hs_replay *replay, struct hs_err *err)
{
	int ret = hs_replay_aim(replay, session->playback.interval_ns,
				session->playback.interval_ns, err);
	unsigned requests;

	while (!ret && !session->updates && !hs_terminal_wants_quit())
		ret = read_a_while(session, replay, err);
	session->due_ns = hs_now_ns() + frame_ns(&session->playback);
	while (!ret && session->updates &&
	       answer_keys(session, hs_replay_flight_recorder(replay), &requests)) {
		ret = steer_replay(session, replay, requests, err);
		if (!ret && hs_replay_has_work(replay))
			ret = read_a_while(session, replay, err);
		else
			wait_for_key(is_playing(session, replay) ? session->due_ns : UINT64_MAX);
	}
	return ret;
}

static int run_replay(const struct hs_top_options *options)
{
	hs_auto(hs_replay) struct hs_replay *replay = NULL;
	struct session session;
	struct hs_err err;

	begin_session(&session, options);
	int ret = hs_replay_open(options->path, &options->analysis, &replay, &err) ?: hs_terminal_open(&options->look, &err) ?: watch_replay(&session, replay, &err);

	end_session(&session);
	if (ret)
		return hs_report_failure(&err);
	hs_warn_of_gaps(hs_replay_aggregator(replay));
	return HS_EXIT_DONE;
}

int hs_top_screen(const struct hs_top_options *options)
{
	int status = options->path ? run_replay(options) : run_live(options);

	clearerr(stdout); /* a terminal that has hung up is no failure */
	return status;
}
