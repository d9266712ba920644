/*
 * usage: xz -dc TRACE | champsim_counts START END
 * Reads records as ChampSim does, and runs those from START to END through the judge's machine.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long ULong, Addr;
typedef unsigned int UInt;
typedef unsigned char UChar;
typedef int Int;
typedef bool Bool;
#define True true
#define False false
#define LIKELY(condition) (condition)
#define UNLIKELY(condition) (condition)

#include "tests/judge/refsim/model.h"

enum {
	SP = 6,
	FLAGS = 25,
	IP = 26
};

enum kind {
	NONE,
	JUMP,
	INDIRECT_JUMP,
	CONDITIONAL,
	CALL,
	INDIRECT_CALL,
	RETURN,
	OTHER,
	KINDS
};

struct record {
	ULong ip;
	UChar is_branch, is_taken, written[2], read[4];
	ULong stores[2], loads[4];
};

static enum kind kind_of(const struct record *record)
{
	bool sp = memchr(record->read, SP, 4), ip = memchr(record->read, IP, 4);
	bool flags = memchr(record->read, FLAGS, 4), other = false;

	for (const UChar *at = record->read; at < record->read + 4; at++)
		other |= *at && *at != SP && *at != IP && *at != FLAGS;
	if (!memchr(record->written, IP, 2))
		return record->is_branch ? OTHER : NONE;
	if (sp != !!memchr(record->written, SP, 2))
		return OTHER;
	if (sp)
		return !ip ? RETURN : flags ? OTHER : other ? INDIRECT_CALL : CALL;
	if (!flags && !other)
		return JUMP;
	return ip ? CONDITIONAL : flags ? OTHER : INDIRECT_JUMP;
}

static void simulate(Counters *counters, const struct record *record, ULong next)
{
	static Core core;
	enum kind kind = kind_of(record);
	ULong site = branch_site(record->ip);
	ULong event = kind == CONDITIONAL ? site << 1 | record->is_taken
					  : INDIRECT | site << SITE_SHIFT | next;

	counters->instructions++;
	simulate_accesses(&core, counters, record->loads, record->loads + 4);
	simulate_accesses(&core, counters, record->stores, record->stores + 2);
	if (kind == CONDITIONAL || kind == INDIRECT_JUMP || kind == INDIRECT_CALL)
		simulate_branches(&core, counters, &event, &event + 1);
}

int main(int count, char **arguments)
{
	if (count != 3)
		return 2;
	ULong start = strtoull(arguments[1], NULL, 10), end = strtoull(arguments[2], NULL, 10);
	ULong records = 0, kinds[KINDS] = {};
	Counters before = {}, within = {};
	struct record last = {}, next;

	for (; fread(&next, sizeof(next), 1, stdin); last = next, records++) {
		if (!records || records > end)
			continue;
		simulate(records > start ? &within : &before, &last, next.ip);
		kinds[kind_of(&last)] += records > start;
	}
	printf("{\"records\": %llu, \"instructions\": %llu, \"l1d_misses\": %llu, "
	       "\"branches\": %llu, \"mispredicts\": %llu, \"jumps\": %llu, \"calls\": %llu, "
	       "\"indirect\": %llu, \"returns\": %llu, \"other\": %llu}\n",
	       records, within.instructions, within.l1d_misses, within.branches, within.mispredicts,
	       kinds[JUMP], kinds[CALL] + kinds[INDIRECT_CALL],
	       kinds[INDIRECT_JUMP] + kinds[INDIRECT_CALL], kinds[RETURN], kinds[OTHER]);
	return 0;
}
