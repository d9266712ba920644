#!/usr/bin/env bats
load ../common

setup() {
	[[ -n ${CHAMPSIM-} ]] || skip 'CHAMPSIM does not name a ChampSim binary'
	cd "$BATS_TEST_TMPDIR" || return
}

# usage: simulate COMMAND... Runs what the export prints, as it is.
simulate() {
	hwsamp regions -o out --for champsim --max-k 2 --warmup 100us -- "$@" >/dev/null
	hwsamp export out --format champsim >commands
	mkdir bin
	ln -s "$(command -v "$CHAMPSIM")" bin/champsim
	PATH=$PWD/bin:$PATH sh -e commands
	run -1 grep -r 'Reached end of trace' out/champsim/results
	hwsamp estimate out out/champsim/results --json >estimate.json
	expect_json estimate.json '(.ipc | numbers) > 0.2 and .ipc < 5 and .missing_regions == []'
	grep -qE '^BRANCH_CONDITIONAL: [0-9.]*[1-9]' out/champsim/results/*/champsim.txt
}

@test "ChampSim runs the traces of xz" {
	seq 30000 >input
	simulate xz -T1 -2 --stdout input
}

@test "ChampSim runs the traces of sqlite3, and finds its indirect branches" {
	simulate sqlite3 :memory: 'with recursive n(i) as (select 1 union all select i + 1 from n
		where i < 50000) select count(distinct i * 7919 % 10007) from n'
	grep -qE '^BRANCH_INDIRECT: [0-9.]*[1-9]' out/champsim/results/*/champsim.txt
}
