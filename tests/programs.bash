# shellcheck shell=bash
# For the tests of region programs.
export RESUMABLE=$WORKLOADS/resumable REFSIM=$TOP/tests/judge/refsim/refsim

# Every region must have a program, which exits 0 in silence with no environment or input.
expect_programs() {
	expect_json out/regions.json '.regions | length > 0 and all(.program.path)'
	programs=$(jq -r '.regions[].program.path' out/regions.json)
	for program in $programs; do
		run -0 env -i "out/$program" </dev/null
		[[ -z $output ]]
	done
}

# usage: make_programs [OPTION...] -- COMMAND...
make_programs() {
	hwsamp regions -o out --for gem5 --reach 1Mi "$@"
	expect_programs
}
