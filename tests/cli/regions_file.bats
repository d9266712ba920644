#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # jq has variables of its own; bats sets $stderr
load ../common
load ../regions

WEIGHTS='[.regions | group_by(.function)[] | [.[0].function, (map(.weight) | add * 100 | round)]]'

@test "a real run's phases each get regions, weighed by their time" {
	hwsamp record -o run.hws -e cpu-clock -- "$WORKLOADS/phases" ABAC 0.3
	hwsamp regions -o out --max-k 6 run.hws
	expect_json out/regions.json "$WEIGHTS"' | map({(.[0]): .[1]}) | add |
		(.phase_a - 50 | fabs) < 8 and (.phase_b - 25 | fabs) < 8 and (.phase_c - 25 | fabs) < 8'
	[[ ! -e out/regions.csv ]]
	rm run.hws
	run -0 hwsamp export out --format simpoint
	[[ $output == *'warning: these intervals are in time'*'a simulator needs instruction counts or markers'* ]]
	expect_json out/regions.json --argjson lines "$(grep -c '^T:' out/simpoint/run.bb)" \
		'.intervals.length | length == $lines'
}

@test "the busiest process is taken and announced, and only its user mode" {
	"$TOOLS/long_run" run.hws kernel=1
	run -0 hwsamp regions -o out run.hws
	[[ $output == *'taking solver (pid 100), the busiest process: 2000 of 2200'* ]]
	expect_json out/regions.json "$WEIGHTS"' == [["phase_a", 50], ["phase_b", 30], ["phase_c", 20]]'
	expect_json out/regions.json '.interval_length == 1e7 and (.regions | length) == 10 and
		(.intervals.length | add) == 2e9 and (.covered_percent | round) == 91'

	hwsamp regions -o out --comm logger --interval 50ms - <run.hws
	expect_json out/regions.json '.provenance.pid == 200 and .intervals.length == [5e7, 5e7, 5e7, 5e7]'
	hwsamp regions -o out --pid 200 <(cat run.hws)
	run -1 hwsamp regions -o out --comm solve run.hws
	[[ $output == *'the busiest are solver (pid 100), logger (pid 200)'* ]]
	run -1 hwsamp regions -o out --interval 10us run.hws
	run -1 hwsamp regions -o out --for gem5 run.hws
}

@test "threads are joined, so that imbalance shows" {
	"$TOOLS/long_run" run.hws threads=4 imbalance=1 blocks=1
	hwsamp regions -o out --max-k 5 --interval 20ms run.hws
	expect_json out/regions.json '.provenance.threads == 4 and (.regions | map(.weight)) == [0.5, 0.5]'
}

@test "two hours get regions short enough to simulate, the same on any number of threads" {
	"$TOOLS/long_run" run.hws samples=720000 period=10000000
	hwsamp regions -o one --threads 1 run.hws
	hwsamp regions -o many --threads 5 run.hws
	cmp one/regions.json many/regions.json
	expect_json one/regions.json '.interval_length == 2e8 and (.regions | length) == 80'
}

@test "instructions are counted only where nothing blurs the count" {
	"$TOOLS/long_run" run.hws instructions=1 period=1000003
	hwsamp regions -o out --interval 50M --warmup 10M --max-k 3 --for champsim run.hws
	expect_json out/regions.json 'all(.regions[]; .start == {kind: "instructions", count: (.interval * 5e7)}) and
		.regions[1].warmup_length == 1e7 and (.intervals.length | add) == 2000006000'
	[[ $(wc -l <out/regions.csv) == 4 ]]
	hwsamp export out --format gem5

	for blur in frequency=997:frequency shared=1:shared attached=1:start lost=3:lost kernel=1:kernel; do
		"$TOOLS/long_run" run.hws instructions=1 "${blur%:*}"
		run -0 hwsamp regions -o out run.hws
		[[ $output == *'boundaries are estimates, because'*"${blur#*:}"* && ! -e out/regions.csv ]]
		run -1 hwsamp export out --format champsim
	done
}

@test "vectors of other tools: plain, gzipped or piped" {
	cp "$SEEDS"/bb/* .
	hwsamp regions -o plain --max-k 3 plain.bb
	expect_lines plain/regions.csv start_file,start_address,start_count,end_file,end_address,end_count,multiplier \
		,,0,,,1000,2 ,,2000,,,3000,2 ,,4000,,,5000,1
	hwsamp regions -o packed --max-k 3 packed.bb.gz
	hwsamp regions -o piped --max-k 3 <(cat plain.bb)
	hwsamp regions -o plain --max-k 3 plain/vectors.bb
	cmp plain/regions.csv packed/regions.csv
	cmp plain/regions.csv piped/regions.csv
	hwsamp export packed --format simpoint
	[[ $(wc -l <packed/simpoint/run.bb) == 5 ]]
}

@test "misuse and bad files are explained" {
	run -2 hwsamp regions x.bb
	run -2 hwsamp regions -o out
	run -2 hwsamp regions -o out --budget 5 --max-k 3 x.bb
	run -2 hwsamp regions -o out --budget 0 x.bb
	run -2 hwsamp regions -o out --interval soon x.bb
	touch empty
	for file in missing.bb empty . "$TOOLS/long_run" "$TOP/LICENSE"; do
		run -1 --separate-stderr hwsamp regions -o out "$file"
		[[ $stderr == *"$file"*'try: '* && ! -e out ]]
	done
	run -1 hwsamp report .
	[[ $output == *'is a directory'*'try: '*sampling.hws* ]]
}

# usage: profile FORMAT   Four intervals, each after FORMAT with 1000 and 1500 times its number.
profile() {
	for i in 1 2 3 4; do
		# shellcheck disable=SC2059 # it is the argument
		printf "$1T:$((i / 3 + 1)):1000\n" $((1000 * i)) $((1500 * i))
	done
}

@test "filtered vectors are placed by their unfiltered counts" {
	profile '# Slice ending at global %d\n# Unfiltered count  %d\n' | gzip >global.bb.gz
	run -0 hwsamp regions -o out --max-k 2 global.bb.gz
	[[ $output == *'were filtered'* ]]
	expect_json out/regions.json '.regions | length == 2 and all(.start.count == 1500 * .interval and .length == 1500)'
	run -0 hwsamp export out --format looppoint
	[[ $output == *-iregions:overlap-ok* ]]
	grep ',global,2,3001,4500,' out/looppoint/regions.csv
}

@test "vectors of one thread, or filtered beyond repair, give no counts from the start" {
	{ profile '%.0s%.0s'; echo '# Thread 2'; } >second.bb
	{ profile '%.0s%.0s'; echo '# Thread 1'; } >only.bb
	cp only.bb first.bb
	cp second.bb first.bb.2
	{ echo 'P: 3'; cat only.bb; } >pin.bb
	profile '# Slice ending at %d global %d\n' >share.bb
	{ cat only.bb; printf 'Dynamic instruction count 4000\nDynamic unfiltered instruction count 6000\n'; } >totals.bb
	for case in second:thread first:thread pin:thread share:thread totals:filter; do
		hwsamp regions -o out "${case%:*}.bb"
		[[ ! -e out/regions.csv ]]
		hwsamp export out --format simpoint
		for format in gem5 looppoint champsim dynamorio; do
			run -1 hwsamp export out --format $format
			[[ $output == *"counts from the program's start"*"${case#*:}"*try:* ]]
		done
	done
	run -1 hwsamp regions -o out --for champsim second.bb
	hwsamp regions -o out --for champsim only.bb
	expect_json out/regions.json '.covered_percent == null and .regions[0].start.kind == "instructions"'
}
