#!/usr/bin/env bats
# shellcheck disable=SC2016 # scripts for sh
load ../common
load ../regions

OUTPUTS=$SEEDS/simulator_output

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	result out instructions
}

@test "totals, CPI and ratios from a table" {
	hwsamp estimate out "$SEEDS/sheet/plain.csv" --json >estimate.json
	expect_json estimate.json '.cpi == 1.5 and .missing_weight == 0 and
		(.figures | map([.name, .kind, .value, .per_kilo_instruction])) == [
			["instructions", "total", 8000, null], ["cycles", "total", 12000, 1500],
			["misses", "total", 80, 10], ["miss rate", "mean", 0.25, null]]'
}

@test "the weight of missing regions is stated" {
	run -0 hwsamp estimate out - <<<$'region,instructions,cycles\n3,1000,1500\n2,1000,'
	[[ $output == *'1 of 3 regions; 50.00% of the weight is missing (regions 1, 2)'* ]]
	[[ $output =~ CPI\ +1.5000 && $output =~ cycles\ +12000 ]]
	run -1 hwsamp estimate out - <<<'region,instructions,cycles'
}

@test "gem5's statistics: the last dump, without the warm-up" {
	mkdir -p gem5/1 gem5/region-2/m5out gem5/3
	cp "$OUTPUTS/two_dumps.txt" gem5/1/stats.txt
	sed '/numCycles/s/2000/6000/' gem5/1/stats.txt >gem5/region-2/m5out/stats.txt
	touch gem5/3/stats.txt
	hwsamp estimate out gem5 --stat '*l2*Misses::total' --json >estimate.json 2>warnings
	expect_json estimate.json '.cpi == 4 and .missing_weight == 0.5 and .missing_regions == [3] and
		.figures[0].value == 8000 and .figures[-1].per_kilo_instruction == 30'
	grep 'gem5/3/stats.txt has no complete last dump' warnings

	cp gem5/1/stats.txt gem5/stats.txt
	run -1 hwsamp estimate out gem5/stats.txt
	[[ $output == *'cannot tell which region'* ]]
	hwsamp estimate out 3=gem5/stats.txt gem5/1/stats.txt --json >estimate.json
	expect_json estimate.json '.missing_regions == [2]'
}

@test "the result of a simulation that failed is refused, whatever statistics it has" {
	mkdir -p gem5/1
	cat "$OUTPUTS/two_dumps.txt" - <<<'# hwsamp failed: it left its path' >gem5/1/stats.txt
	run -1 hwsamp estimate out gem5
	[[ $output == *'gem5/1/stats.txt is of a simulation that failed: it left its path'* ]]
	echo 'Fatal Python error: Aborted' >gem5/1/stats.txt
	run -1 hwsamp estimate out gem5
	[[ $output == *'gem5 aborted'* ]]
}

@test "a statistic that gem5 left out of a finished dump is zero" {
	for id in 1 2 3; do
		mkdir -p "gem5/$id"
		grep -v Misses "$OUTPUTS/two_dumps.txt" >"gem5/$id/stats.txt"
	done
	cp "$OUTPUTS/two_dumps.txt" gem5/3/stats.txt
	hwsamp estimate out gem5 --stat '*l2*Misses::total' --stat typo --json >estimate.json 2>warnings
	expect_json estimate.json '.figures[-2] | .value == 120 and .missing_weight == 0'
	[[ $(<warnings) == *"no result has a statistic 'typo'"* && $(<warnings) != *Misses* ]]
}

@test "Sniper's table: counts are summed over cores, and ratios weighed" {
	mkdir -p sniper/{1,2,3}
	cp "$OUTPUTS/sniper.out" sniper/1/sim.out
	sed 's/$/\r/' "$OUTPUTS/sniper.out" >sniper/2/sim.out
	touch sniper/3/sim.out
	hwsamp estimate out sniper --json --stat '*L2.num cache misses' --stat '*L2.miss rate' >estimate.json
	expect_json estimate.json '.cpi == 2 and .missing_regions == [3] and
		(.figures | map(.value)) == [8000, 16000, 4e-6, 160, 20]'
}

@test "ChampSim's text and JSON agree, and a repeated trace is refused" {
	mkdir flat
	cp "$OUTPUTS/champsim.txt" flat/1.txt
	cp "$OUTPUTS/champsim.json" flat/region-2.json
	head -7 "$OUTPUTS/champsim.txt" >flat/3.txt
	hwsamp estimate out flat --json --stat LLC.LOAD.MISS --stat '*RQ.ROW_BUFFER_MISS' >estimate.json
	expect_json estimate.json '.cpi == 2.5 and .missing_regions == [3] and
		(.figures | map([.value, .missing_weight]))[2:] == [[120, 0.5], [72, 0.5]]'
	sed -i '6i *** Reached end of trace: (0, "region.champsimtrace")' flat/1.txt
	run -1 hwsamp estimate out flat
	[[ $output == *'1.txt says that the trace ended'* ]]
}

@test "a result more than 5% from its region's length is refused" {
	hwsamp estimate out - <<<$'region,instructions,cycles\n1,950,1\n2,1050,1'
	for count in 949 1051 2000; do
		run -1 hwsamp estimate out - <<<$'region,instructions,cycles\n1,1000,1\n2,'$count,1
		[[ $output == *"row 3: region 2 is 1000 instructions long, but its result has $count"* ]]
	done
	result out markers
	hwsamp estimate out - <<<$'region,instructions,cycles\n1,2000,1'
}

@test "coverage and notes reach every estimate and export" {
	result out instructions '.covered_percent = 62.5 | .notes = ["two\nlines"] | .provenance.command = ["a"] |
		.vectors_bytes = 72'
	for _ in {1..8}; do echo T:1:1000; done >out/vectors.bb
	hwsamp estimate out "$SEEDS/sheet/plain.csv" --json |
		json_holds '.covered_percent == 62.5 and (.notes[0] | test("two.+lines"))'
	run -0 hwsamp estimate out "$SEEDS/sheet/plain.csv"
	[[ $output == *"62.5% of the command's CPU time"*two*lines* ]]
	for format in simpoint gem5 looppoint champsim dynamorio 'jobs --command {id}'; do
		# shellcheck disable=SC2086 # with its option
		run -0 hwsamp export out --format $format
		[[ $output == *62.5%*two*lines* ]]
		grep -r '^# Note: .*62.5%' "out/${format%% *}"
		grep -r '^# Note: two.*lines' "out/${format%% *}"
	done
}

# usage: choose MAX_K
choose() {
	hwsamp regions -o plain --max-k "$1" "$SEEDS/bb/plain.bb"
	hwsamp export plain --format gem5
}

@test "results of earlier regions are refused, stay, and can still be estimated" {
	choose 3
	first=$(jq -r .fingerprint plain/regions.json)
	mkdir -p plain/gem5/results/1
	cp "$OUTPUTS/two_dumps.txt" plain/gem5/results/1/stats.txt
	cp "$OUTPUTS/sniper.out" "$SEEDS/sheet/plain.csv" .
	hwsamp estimate plain plain/gem5/results --json >right.json
	choose 1
	for results in plain/gem5/results 1=sniper.out plain.csv; do
		run -1 hwsamp estimate plain "$results"
		[[ $output == *'a result of other regions'*"plain/earlier/$first"* ]]
	done
	hwsamp estimate "plain/earlier/$first" plain/gem5/results --json | cmp - right.json
	run -1 hwsamp estimate out plain/gem5/results
	[[ $output == *'a result of other regions, of '*/plain* ]]

	cp "$OUTPUTS/sniper.out" new.out
	hwsamp estimate plain 1=new.out
	choose 3
	hwsamp estimate plain plain/gem5/results --json | cmp - right.json
	run -1 hwsamp estimate plain 1=new.out
}

@test "a result cannot be older than the regions of a command" {
	printf 'region,cycles\n1,5\n' >results.csv
	hwsamp regions -o new -- "$WORKLOADS/repeatable" plain 20 /dev/null
	run -1 hwsamp estimate new results.csv
	[[ $output == *'older than the regions'* ]]
	printf 'region,cycles\n1,5\n' >results.csv
	hwsamp estimate new results.csv
}

@test "a label decides whose a result is, wherever and whenever it was copied" {
	choose 1
	hwsamp export plain --format looppoint
	printf '#!/bin/sh\ncp "%s" "$4/sim.out"\n' "$OUTPUTS/sniper.out" >sniper
	chmod +x sniper
	SNIPER=./sniper plain/looppoint/sniper.sh 1 program
	choose 3
	cp plain/looppoint/results/1/sim.out stale
	run -1 hwsamp estimate plain 1=stale
	[[ $output == *'a result of other regions: of r'* ]]

	hwsamp export plain --format looppoint
	SNIPER=./sniper plain/looppoint/sniper.sh 1 program
	cmp stale plain/looppoint/replaced-*/1/sim.out
	cp plain/looppoint/results/1/sim.out copy-7
	touch -d 2001-01-01 copy-7
	hwsamp estimate plain copy-7 --json | json_holds '.missing_regions == [2, 3]'
	run -1 hwsamp estimate plain 2=copy-7
	[[ $output == *'the result of region 1, not of 2'* ]]
}

@test "a table's fingerprint and multiplier must be those of the regions" {
	hwsamp export out --format jobs --command 'echo {id},{fingerprint},{multiplier},7'
	{ echo region,fingerprint,multiplier,cycles; sh out/jobs/jobs.txt; } >results.csv
	hwsamp estimate out results.csv --json | json_holds '.figures | map(.value) == [56]'
	run -1 hwsamp estimate out - < <(sed '3s/,r[0-9a-f]*,/,r0123456789a,/' results.csv)
	[[ $output == *'row 3 is a result of other regions'* ]]
	run -1 hwsamp estimate out - < <(sed '4s/,4,/,6,/' results.csv)
	[[ $output == *'region 3 does not have the multiplier 6'* ]]
}

@test "the fingerprint of stored regions never changes" {
	cp -r "$TOP/tests/fixtures/regions-version-1" stored
	hwsamp export stored --format jobs --command '{fingerprint}'
	[[ $(head -1 stored/jobs/jobs.txt) == r539f7ea0fa5 ]]
}
