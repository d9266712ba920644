/*
 * Counts a finished threaded program. Its boundaries can lie only at a pass of its probe, which is
 * the first site, so a stop is reported at the next one.
 *
 * Here threads take turns. A stretch stands for threads that run at once only if it is whole rounds
 * of turns, and then their order hardly matters. So the pass that completes each is reported too.
 */
#include "engine.h"

#define ROUNDS_PAST_END 2
#define LONGEST_STRETCH 4 /* from the start, in regions */

static ThreadId running, first;
static ULong turn, turn_began; /* the latter in instructions, as are these */
static ULong started_at, into_turn, limit = ~0ULL;
static ULong reported_turn, waiting_roles;
static UInt rounds_past_end;
static Bool has_ended;

static void on_resumed(ThreadId tid, UNUSED ULong blocks)
{
	if (totals.instructions > limit)
		end_job(False);
	if (tid == running)
		return;
	running = tid;
	turn++;
	turn_began = totals.instructions;
}

void rounds_begin(void)
{
	VG_(track_start_client_code)(on_resumed);
}

static void reach(enum engine_role role)
{
	sites_report(ENGINE_REACHED, role);
	if (role == ENGINE_END) {
		has_ended = True;
		limit = first ? started_at + LONGEST_STRETCH * (totals.instructions - started_at)
			      : 0;
		return;
	}
	first = running;
	reported_turn = turn;
	started_at = totals.instructions;
	into_turn = started_at - turn_began;
}

void rounds_stop(const struct engine_stop *stop)
{
	if (stop->is_deferred)
		waiting_roles |= 1 << stop->role;
	else
		reach(stop->role);
	sites->due = sites->executions;
}

void rounds_pass(void)
{
	EACH_BIT(role, waiting_roles)
		reach(role);
	waiting_roles = 0;
	sites->due++;
	if (running != first || turn == reported_turn ||
	    totals.instructions - turn_began < into_turn)
		return;
	reported_turn = turn;
	sites_report(ENGINE_ROUND, 0);
	if (has_ended && ++rounds_past_end == ROUNDS_PAST_END)
		end_job(False);
}
