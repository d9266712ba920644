#!/usr/bin/env bats
# The bound on the CPI error, from regions through the exports to estimate.
# shellcheck disable=SC2016 # jq has variables of its own
load ../common
load ../regions

# A directory whose programs have a bound of 3%, and whose markers would start 8% cold.
with_programs() {
	result out markers '.error_bound_percent = 3 | .cold_start_percent = 8 | .regions[] |=
		(.program = {path: "programs/\(.id)", start_instruction: 100, end_instruction: 1100})'
}

# usage: bound_of 'CYCLES...' [OPTION...]   Of regions 1, 2, ..., with 1000 instructions each.
bound_of() {
	tr ' ' '\n' <<<"$1" | awk 'BEGIN { print "region,instructions,cycles" } { print NR ",1000," $1 }' |
		hwsamp estimate out - --json "${@:2}" | jq .error_bound_percent
}

# usage: vectors COUNT LENGTH   Three phases, of 50%, 30% and 20%.
vectors() {
	seq 0 $(($1 - 1)) | awk -v count="$1" -v size="$2" \
		'{ print "T:" 1 + ($1 >= 0.5 * count) + ($1 >= 0.8 * count) ":" size }'
}

@test "estimate narrows the bound for results that agree, and widens it for spread or missing ones" {
	with_programs
	jq -n "{steady: $(bound_of '900 900 900 900'), varied: $(bound_of '300 9000 300 300'),
		missing: $(bound_of '900 900 900')}" | json_holds '.steady < 3 and .varied > 3 and .missing > 10'
	run -0 hwsamp estimate out - <<<$'region,instructions,cycles\n1,1000,900\n2,1000,900\n3,1000,900\n4,1000,900'
	[[ $output =~ CPI\ +0.9000\ \ error\ bound\ 2\.[0-9]% && $output == *'was 3.0% before'*'spread of 0%'* ]]

	result out markers
	[[ $(bound_of '900 900 900 900') == null ]]
}

@test "results that did not come from the programs get their cold start" {
	with_programs
	for id in 1 2 3 4; do
		mkdir -p "gem5/$id"
		cp "$SEEDS/simulator_output/two_dumps.txt" "gem5/$id/stats.txt"
	done
	hwsamp estimate out gem5 --json | json_holds '.cold_start_percent < 3 and .error_bound_percent < 3'
	hwsamp estimate out gem5 --json --no-programs | json_holds '(.cold_start_percent - 8 | fabs) < 1e-6'
	echo '# hwsamp ran no program' >>gem5/3/stats.txt
	hwsamp estimate out gem5 --json | json_holds '.cold_start_percent | . > 0.4 * 8 and . < 0.4 * 8 + 0.6 * 3'
	hwsamp estimate out 1="$SEEDS/simulator_output/sniper.out" --json | json_holds '.cold_start_percent == 8'
}

@test "an export states the bound that holds for it" {
	with_programs
	run -0 hwsamp export out --format gem5
	[[ $output == *'note: CPI error bound 3.0%'*'from checkpoints'*' the bound is '@(8|9|10).?%* ]]
	run -0 hwsamp export out --format looppoint
	[[ $output == *'without the programs, CPI error bound '@(8|9|10).?%*'8.0% for the cold start'*'results --no-programs' ]]
	grep -F '8.0% for the cold start' out/looppoint/sniper.sh
	for template in 'run {program}' 'gem5 {dir}/gem5/simulate.py {id}' 'run {dir}/programs/{id}' \
		'champsim {dir}/champsim/{id}.champsimtrace.xz'; do
		run -0 hwsamp export out --format jobs --command "$template"
		[[ $output == *'note: CPI error bound 3.0%'* && $output != *--no-programs* ]]
	done
	for template in 'run {id}' 'gem5 {dir}/gem5/simulate.py restore {id}'; do
		run -0 hwsamp export out --format jobs --command "$template"
		[[ $output == *'without the programs'*--no-programs ]]
	done
}

@test "regions from vectors get the warm-up that caches need, as far as the budget allows" {
	vectors 30000 10000000 >long.bb
	vectors 400 10000000 >short.bb
	run -0 hwsamp regions -o long long.bb
	[[ $output == *'CPI error bound'*'expected CPI error'* && $output != *'A longer --warmup'* ]]
	grep -F 'CPI error bound' long/report.html
	expect_json long/regions.json '.cold_start_percent <= 1 and .error_bound_percent > .cold_start_percent and
		.regions[-1].warmup_length > 1e8'

	run -0 hwsamp regions -o short short.bb
	[[ $output == *'A longer --warmup'* ]]
	expect_json short/regions.json '.cold_start_percent > 3 and .error_bound_percent > .cold_start_percent and
		.regions[-1].warmup_length == 26e6 and ([.regions[] | .warmup_length + .length] | add) <= 0.18 * 4e9'

	hwsamp regions -o asked --warmup 1M short.bb
	expect_json asked/regions.json --slurpfile usual short/regions.json \
		'.regions[-1].warmup_length == 1e6 and .error_bound_percent > $usual[0].error_bound_percent + 5'
}
