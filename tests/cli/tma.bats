#!/usr/bin/env bats
# Top-down analysis of imported counts, and the tables.
# shellcheck disable=SC2016
load ../common

COFFEE_LAKE=GenuineIntel-6-9E-A
CASCADE_LAKE=GenuineIntel-6-55-7
TO_SLOW_PAUSE='["tma_backend_bound","tma_core_bound","tma_serializing_operation","tma_slow_pause"]'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_DATA_HOME=$PWD/data XDG_DATA_DIRS=$PWD/none
	TABLES=$SHARED/tma/pmu-events
	COUNTS=$TOP/tests/fuzz/seeds/perf_stat/skylake.csv
}

import() {
	hwsamp tma --cpuid $COFFEE_LAKE --import "$@"
}

# A kernel source whose one table has a tree of one node.
make_source() {
	local x86=$1/tools/perf/pmu-events/arch/x86
	mkdir -p "$x86/tiny"
	printf 'Family-model,Version,Filename,EventType\nGenuineIntel-6-9E,%s,tiny,core\n' "$2" \
		>"$x86/mapfile.csv"
	cp "$TOP/tests/fuzz/seeds/tma_table/tiny.json" "$x86/tiny"
}

@test "tma: every known answer matches with Linux's tables" {
	need_shared tma
	"$BATS_TEST_DIRNAME/tma_vectors.py" "$SHARED/tma/vectors" "$TABLES"
}

@test "tma: the built-in models give the known answers for the nodes they have" {
	need_shared tma
	"$BATS_TEST_DIRNAME/tma_vectors.py" "$SHARED/tma/vectors" built-in
}

@test "tma: counts that cannot be true give no verdict" {
	recount() { sed -E "s/^[0-9]+(,,($1),)/$2\\1/" "$COUNTS" >counts.csv; }
	for event in UOPS_RETIRED.RETIRE_SLOTS UOPS_ISSUED.ANY IDQ_UOPS_NOT_DELIVERED.CORE; do
		recount $event 0
		import counts.csv --json >out
		expect_json out '.trees[0] | .bottleneck == "undetermined" and .path == [] and
			any(.nodes[]; .level == 1 and .percent == null and (.cause | test("stayed 0")))'
	done
	recount CYCLE_ACTIVITY.STALLS_TOTAL 0
	import counts.csv --json | json_holds '.trees[0].bottleneck == "tma_backend_bound"'

	for wrong in 'INST_RETIRED.ANY 2250000000' 'UOPS_RETIRED.RETIRE_SLOTS 3000000000'; do
		# shellcheck disable=SC2086
		recount $wrong
		import counts.csv --json >out
		expect_json out '.trees[0] | .bottleneck == "undetermined" and .contradiction != null and
			all(.nodes[]; .over | not)'
		import counts.csv | grep 'No verdict: the counts cannot be true'
	done
}

@test "tma: a PAUSE loop is traced to Slow_Pause, with and without tables" {
	need_shared tma
	for tables in built-in "$TABLES" "$TABLES/arch" "$TABLES/arch/x86"; do
		for case in cfl:$COFFEE_LAKE clx:$CASCADE_LAKE; do
			hwsamp tma --json --tables "$tables" --cpuid "${case#*:}" \
				--import "$SHARED/tma/vectors/${case%:*}-pause-issue339/counts.csv" >out
			expect_json out ".trees[0].path == $TO_SLOW_PAUSE"
		done
	done
}

@test "tma: SMT and scope are inferred from the events" {
	need_shared tma
	for case in cfl-mispredict-smton:1 cfl-tlb-smton-task:0; do
		counts=$SHARED/tma/vectors/${case%:*}/counts.csv
		import "$counts" --json --tables "$TABLES" >inferred
		import "$counts" --json --tables "$TABLES" --const SMT_on=1 \
			--const "#core_wide=${case#*:}" >given
		expect_json inferred --slurpfile given given '.trees == $given[0].trees'
		expect_json inferred '.caveats[0] | test("SMT was on")'
	done
}

@test "tma: an impossible value is called mismeasured and is not the verdict" {
	sed 's/^6000000,/9000000,/' "$COUNTS" >counts
	run -0 import counts
	[[ $output =~ Slow\ PAUSE\ +126.0%.*mismeasured ]]
	[[ $output =~ Serializing\ operation[^$'\n']*'<== bottleneck' ]]
}

@test "tma: text names the CPU, the bottleneck, the share measured and what to do" {
	run -0 import "$COUNTS"
	[[ ${lines[0]} == "Coffee Lake ($COFFEE_LAKE), built-in model" ]]
	[[ $output =~ Slow\ PAUSE\ +84.0%\ cycles\ +25.0%\ +#+\ +'<== bottleneck' ]]
	[[ $output == *spinning* && $output != *'Fetch latency'* ]]
	run -0 import "$COUNTS" -v
	[[ $output =~ Fetch\ latency\ +-\ +IDQ.*'was not counted' ]]
}

@test "tma: -l limits the tree and the verdict" {
	import "$COUNTS" -l 2 --json >out
	expect_json out '.trees[0] | .bottleneck == "tma_core_bound" and ([.nodes[].level] | max) == 2'
}

@test "tma: CSV has a row for each node, and leaves unknown values empty" {
	import - -x ';' <"$COUNTS" >out
	[[ $(head -1 out) == 'time_s;pid;tid;comm;phase;pmu;node;level;parent;percent;'* ]]
	grep -x ';;;;;cpu;tma_slow_pause;4;tma_serializing_operation;84;cycles;1;1;ok;25' out
	grep -x ';;;;;cpu;tma_fetch_latency;2;tma_frontend_bound;;slots;;0;not_counted;' out
}

@test "tma: -I gives a tree for each interval, and then the whole" {
	grep -v '^#' "$COUNTS" | grep . >rows
	{
		sed 's/^/1.000100000,/' rows
		sed 's/^6000000,/0,/; s/^/2.000200000,/' rows
	} >counts
	import counts -I 1000 --json | jq -s . >out
	expect_json out 'map(.time_s) == [1.0001, 2.0002, null]'
	expect_json out 'map(.trees[0].nodes[] | select(.name == "tma_slow_pause").percent) == [84, 0, 42]'
	import counts -I 2000 --json | jq -s . >out
	expect_json out 'map(.time_s) == [2.0002, null]'
	run -1 import "$COUNTS" -I 1000
	[[ $output == *'has no intervals'* ]]
}

# Level 1 of Skylake, with $1 after each event's name.
level_one_counts() {
	printf "%s,,%s$1,1000000000,100.00,,\n" 1000000000 cpu_clk_unhalted.thread \
		400000000 idq_uops_not_delivered.core 1000000000 uops_retired.retire_slots \
		1160000000 uops_issued.any 10000000 int_misc.recovery_cycles
}

expect_level_one() {
	import "$1" --json >out
	expect_json out '[.trees[0].nodes[] | select(.level == 1)] | sort_by(.name) |
		map(.percent | round) == [60, 5, 10, 25]'
}

@test "tma: the JSON of perf stat gives the tree that its CSV gives" {
	import "$COUNTS" --json >from-csv
	import "${COUNTS%.csv}.json" --json | cmp - from-csv
	jq -s . "${COUNTS%.csv}.json" | import - --json | cmp - from-csv
}

@test "tma: raw codes stand for the events that they encode" {
	printf '%s,,%s,1000000000,100.00,,\n' 1000000000 r3c 400000000 r19c 1000000000 r2c2 \
		1160000000 r10e 10000000 r10d >counts
	expect_level_one counts

	printf '%s,,%s,1000,100.00,,\n' 1000 r400 250 r8000 50 r8100 100 r8200 600 r8300 0 r10ad >counts
	hwsamp tma --import counts --cpuid GenuineIntel-6-8F-8 --json >out
	expect_json out '.trees[0].nodes[] | select(.name == "tma_backend_bound").percent | round == 60'
}

@test "tma: counts of one mode give that mode's tree, and say so" {
	for mode in user kernel; do
		level_one_counts ":${mode:0:1}" >counts
		expect_level_one counts
		expect_json out --arg mode $mode '.caveats == ["Only \($mode) mode was counted."]'
	done
	level_one_counts :u >>counts
	expect_level_one counts
	expect_json out '.caveats == []'

	level_one_counts '' | sed 's/issued.any/&:u/' >counts
	import counts --json >out
	expect_json out '.caveats[0] | test("left out, such as uops_issued.any:u")'
	expect_json out '.trees[0].nodes[] | select(.name == "tma_bad_speculation").percent == null'
}

@test "tma: the events of --plan are all that --import needs" {
	need_shared tma
	for cpuid in $COFFEE_LAKE GenuineIntel-6-8F-8 GenuineIntel-6-97-2 AuthenticAMD-26-44 0x410fd4f0; do
		hwsamp tma --plan --cpuid "$cpuid" --tables "$TABLES" >plan
		sed -n "s/^ *-e '\?{\?\([^} ]*\).*/\1/p" plan | grep -oP '\w+/[^/]*/\w*|[^,]+' |
			sed 's/.*/1000,,&,1000,100.00,,/' >counts
		hwsamp tma --import counts --cpuid "$cpuid" --tables "$TABLES" --json >out
		expect_json out 'all(.trees[].nodes[]; .status != "not_counted")'
	done
}

@test "tma: --plan keeps a table's event names away from the shell" {
	make_source linux v1
	local table=linux/tools/perf/pmu-events/arch/x86/tiny/tiny.json
	jq --arg name "a';b'" --arg escaped "a\\'\\;b\\'" \
		'.[0].EventName = $name | .[2].MetricExpr = $escaped + " / slots_issued"' "$table" >odd
	mv odd "$table"
	hwsamp tma --plan --cpuid $COFFEE_LAKE --tables linux >plan
	sed -i "1s/^perf/printf '%s\\\\n'/" plan
	run -0 sh plan
	[[ $output == *"a';b'"* ]]
}

@test "tma: bad input is refused with cause and remedy" {
	run -2 hwsamp tma --import "$COUNTS"
	[[ $output == *--cpuid* ]]
	run -2 hwsamp tma --import "$COUNTS" --cpuid skl
	[[ $output == *"'skl' is not a CPU id"* ]]
	run -2 import "$COUNTS" --const SMT_on
	run -1 hwsamp tma --import "$COUNTS" --cpuid GenuineIntel-6-3C-3
	[[ $output == *'no Top-down model for Haswell'*'tables install'* ]]
	run -1 hwsamp tma --import "$COUNTS" --cpuid AuthenticAMD-25-61-2
	[[ $output == *'none of the events is used'*'Zen 4'* ]]
	run -1 import "$COUNTS" --tables .
	[[ $output == *'no mapfile.csv'* ]]
	run -1 import /dev/null
	[[ $output == *'perf stat -x'* ]]
}

@test "tables: install takes a directory, an archive or a Debian package" {
	make_source linux v1
	run -0 hwsamp tables install linux
	import "$COUNTS" --json >out
	expect_json out '.model == "tiny table v1" and .trees[0].nodes[0].percent == 1'

	make_source linux v2
	tar -czf 'a linux.tar.gz' linux
	hwsamp tables install 'a linux.tar.gz'
	import "$COUNTS" | grep 'tiny table v2'

	make_source linux v3
	mkdir -p package/{DEBIAN,usr/src}
	tar -cJf package/usr/src/linux-source-9.9.tar.xz linux
	printf 'Package: linux-source-9.9\nVersion: 1\nArchitecture: all\n' >package/DEBIAN/control
	dpkg-deb --build package source.deb
	hwsamp tables install source.deb
	import "$COUNTS" | grep 'tiny table v3'
	import "$COUNTS" --tables built-in | grep 'built-in model'
	[[ $(ls -A data/hwsamp) == pmu-events ]]
}

@test "tables: a failed install leaves the old tables in place" {
	make_source linux v1
	hwsamp tables install linux
	mkdir empty
	tar -cf empty.tar empty
	for source in empty empty.tar "$COUNTS" absent; do
		run -1 hwsamp tables install "$source"
		[[ $output == *'try: name a Linux source'* ]]
	done
	import "$COUNTS" | grep 'tiny table v1'
	hwsamp tables status | grep -F "$PWD/data/hwsamp/pmu-events"
}

@test "tables: those without thresholds or without this CPU give way to the built-in model" {
	make_source linux v1
	sed -i 's/MetricThreshold/Other/' linux/tools/perf/pmu-events/arch/x86/tiny/tiny.json
	import "$COUNTS" --tables linux --json >out
	expect_json out '.model == "built-in model" and (.caveats[0] | test("too old"))'
	hwsamp tma --import "$COUNTS" --tables linux --cpuid $CASCADE_LAKE --json >out
	expect_json out '.model == "built-in model" and (.caveats[0] | test("no Top-down tree"))'
}
