#!/usr/bin/env bats
# ChampSim traces of region programs. tests/consumers has ChampSim itself.
# shellcheck disable=SC2016 # jq has variables of its own
load ../common
load ../regions

setup_file() {
	hwsamp regions -o "$BATS_FILE_TMPDIR/out" --for champsim --interval 250us --budget 3 --warmup 20us --no-check -- \
		"$WORKLOADS/string_copies" 2000 2000
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp -a "$BATS_FILE_TMPDIR/out" .
}

# usage: edit_regions FILTER
edit_regions() {
	jq "$1" out/regions.json >edited.json
	mv edited.json out/regions.json
}

# usage: count_trace ID. Sets start and end.
count_trace() {
	read -r start end < <(jq -r ".regions[$1 - 1].program |
		\"\(.start_instruction) \(.end_instruction)\"" out/regions.json)
	xz -dc "out/champsim/$1.champsimtrace.xz" | "$TOOLS/champsim_counts" "$start" "$end" >trace.json
}

@test "champsim: a trace agrees with the judge, and the commands measure its region" {
	hwsamp export out --format champsim >commands
	make_words
	ids=$(jq '.regions[].id' out/regions.json)
	for id in $ids; do
		count_trace "$id"
		"$TOP/tests/judge/refsim/refsim" --json -b "$start" -b "$end" -- "out/programs/$id" |
			jq --arg from "$start" --arg to "$end" '.boundaries | .[$from].counters as $before |
				.[$to].counters | with_entries(.value -= $before[.key])' >judge.json
		expect_json trace.json --slurpfile judged judge.json --argjson length "$end" '$judged[0] as $judge |
			.records == $length + 10000 and .instructions == $judge.instructions and
			.branches == $judge.branches and .mispredicts == $judge.mispredicts and .other == 0 and
			(.calls - .returns | fabs) < 20 and .indirect > 0'
		trace=$PWD/out/champsim/$id.champsimtrace.xz
		(($(stat -c %s "$trace") < 2 * end))
		[[ $(stat -c %a "$trace") == 600 ]]
		grep -qF "champsim --warmup-instructions $start --simulation-instructions $((end - start)) $trace >" commands
		run -0 env CHAMPSIM=./words out/champsim/simulate.sh "$id"
		[[ $output == "[--warmup-instructions][$start][--simulation-instructions][$((end - start))][$trace]" ]]
	done
	[[ ! -e out/champsim/trace.sh ]]
	run -0 hwsamp export out --format gem5
	[[ $output == *'made for ChampSim'* ]]
}

@test "champsim: a trace up to the exit has the judge's misses, and still its margin" {
	"$TOP/tests/judge/refsim/refsim" --json -- out/programs/1 | jq .total >judge.json
	edit_regions ".regions[1:][].program = null | .regions[0].program +=
		{warmup_instruction: 0, start_instruction: 0, end_instruction: $(jq .instructions judge.json)}"
	run -0 hwsamp export out --format champsim
	[[ $output == *'region 2 has no program, and so no trace'* ]]
	count_trace 1
	expect_json trace.json --slurpfile judged judge.json '$judged[0] as $judge |
		.records == $judge.instructions + 10000 and .other == 0 and
		(.l1d_misses / $judge.l1d_misses - 1 | fabs) < 0.01'
	run -1 out/champsim/simulate.sh 2
	[[ $output == *'region 2 has no program'* ]]
}

@test "champsim: copies that the records cannot hold are reported" {
	hwsamp regions -o out --for champsim --max-k 1 --interval 1ms --warmup 20us --no-check -- \
		"$WORKLOADS/string_copies" 40000 2
	run -0 hwsamp export out --format champsim
	[[ $output == *'1.champsimtrace.xz lacks '*' of the lines'* ]]
}

@test "champsim: estimate refuses a result after another warm-up" {
	edit_regions '.regions[0].program += {warmup_instruction: 0, start_instruction: 5000, end_instruction: 6000}'
	cat >1.txt <<-EOF
		Warmup Instructions: 5000
		Region of Interest Statistics
		CPU 0 cumulative IPC: 0.5 instructions: 1000 cycles: 2000
	EOF
	hwsamp estimate out 1.txt --json | json_holds '.cpi == 2'
	sed -i s/5000/200/ 1.txt
	run -1 hwsamp estimate out 1.txt
	[[ $output == *'begins after 200 instructions, and region 1 after 5000'* ]]
}

@test "champsim: a damaged or missing program fails the export, which writes nothing" {
	cp out/regions.json good.json
	edit_regions '.regions[0].program.end_instruction += 1e9'
	run -1 hwsamp export out --format champsim
	[[ $output == *'programs/1 ended after '*'try: '* && ! -e out/champsim ]]

	cp good.json out/regions.json
	truncate -s 8192 out/programs/1
	run -1 hwsamp export out --format champsim
	[[ $output == *programs/1*'(status '* && ! -e out/champsim ]]

	rm out/programs/1
	run -1 hwsamp export out --format champsim
	[[ $output == *'cannot run '*programs/1* && ! -e out/champsim ]]
}

@test "champsim: a threaded command is refused, and still runs once" {
	run -1 hwsamp regions -o threaded --for champsim -- "$WORKLOADS/repeatable" threads 20 result
	[[ $output == *'threads, and a ChampSim trace holds one'*'--for gem5'* ]]
	[[ $(wc -l <result) == 1 && ! -e threaded/regions.json ]]
}
