#!/usr/bin/env bats
# top on a terminal: the real program, in tmux.
# shellcheck disable=SC2016
load ../common
load ../screen

setup_file() {
	export BUSY=$BATS_FILE_TMPDIR/busy.hws ABAC=$BATS_FILE_TMPDIR/abac.hws
	"$TOOLS/busy_machine" "$BUSY" 12 100 2000
	hwsamp record -e cpu-clock --no-tma -o "$ABAC" -- "$WORKLOADS/phases" ABAC 0.3 2>/dev/null
}

teardown() {
	close_screen
}

# usage: replay_at_50s COLUMNS LINES [PREFIX [OPTION]]
replay_at_50s() {
	open_screen "$1" "$2" "${3-} hwsamp top $BUSY ${4-}"
	see 'of 1:40'
	press Z 5
	see '0:50 of 1:40.*PAUSED'
}

# Lines are drawn from the top, so the screen is complete once the help's last line has gone.
save_screen() {
	press '?'
	see 'Esc Back'
	press '?'
	see_no 'Esc Back'
	see 'q Quit'
	screen >"$1"
}

is_as_saved() {
	screen | cmp -s "$1" -
}

see_again() {
	eventually "$SCREEN_PATIENCE" is_as_saved "$1" || screen | diff "$1" -
}

is_plain() {
	screen -e >styled
	run -1 env LC_ALL=C grep -P '\e\[[34][0-8]\b|[\x80-\xff]' styled
}

has_modes_restored() {
	[[ $(terminal display -p '#{alternate_on}#{mouse_any_flag}#{keypad_cursor_flag}#{cursor_flag}') == 0001 ]] &&
		[[ $(stty -F "$(terminal display -p '#{pane_tty}')" -a) == *' icanon '*' echo '* ]]
}

has_ended() {
	[[ $(ps -o stat= -p "$1") =~ ^(Z|$) ]]
}

@test "live: phases A B A C appear, the end stays on screen, and the command's output follows" {
	open_screen 100 28 "hwsamp top -d 0.2 -e cpu-clock --no-tma -- sh -c 'echo hello; cat; exec $WORKLOADS/phases ABAC 0.5'"
	see LIVE 'source \w+ timer 997 Hz .* lost 0% +overhead [\d.]+% CPU +no counters'
	see ENDED '> +\d+ phases +│[ .?]*A[A.]*B[B.]*A[A.]*C[C.]* *│ exited' 'Hot blocks: phases, phase C' 'phase_c\+0x\w+ +phases.c:\d'
	see 'Top-down: not available' 'TIME%'
	see_no hello
	press q
	see '^hello' 'status 0'
	has_modes_restored
}

@test "live: a pause holds the view while sampling goes on, and e saves what is in view" {
	open_screen 100 28 "hwsamp top -d 0.1 -- sh -c '$WORKLOADS/phases A 0.3; until [ -e go ]; do sleep 0.1; done; $WORKLOADS/phases B 0.3; touch over'"
	see 'phases .* exited'
	press Z
	see PAUSED
	save_screen before
	touch go
	eventually 30 test -e over
	see_again before
	press e
	see 'Saved \d+ samples.*top-1.hws'
	press Z
	see ENDED phase_b
	press f phases Enter e
	see 'Saved \d+ samples.*top-2.hws'
	hwsamp report top-1.hws --json >first.json
	hwsamp report top-2.hws --json >second.json
	expect_json first.json '.functions[0].name == "phase_a" and all(.functions[]; .name != "phase_b")'
	expect_json second.json '[.tasks[].comm] == ["phases", "phases"] and .truncated == false
		and ([.functions[:2][].name] | sort) == ["phase_a", "phase_b"]'
	hwsamp regions -o regions top-2.hws
}

@test "replay: seek, step, speed and the end" {
	replay_at_50s 100 28
	see '> +1000 worker-1000 +│ +A{10}B{10}C{5}│ C for 10s' '> +1000 worker-1000 +100.0 +50000 ' 'gamma\+0x10'
	save_screen first-time
	press Left
	see '0:40 of 1:40' 'phase B'
	press . . ,
	see '0:41 of 1:40'
	press '$'
	see '1:40 of 1:40.*ENDED' 'A{10}B{10}C{10}A{10}B{10}'
	press 5
	see '0:50 of 1:40'
	see_again first-time
	press + +
	see '│AB{40}C{20}│'
	press ']' ']' ']' ']' ']' ']' ']' Z
	see 'x128' ENDED
}

@test "replay: a filter keeps one cgroup to the end" {
	replay_at_50s 100 28 '' '--cgroup /services/pool1'
	see 'Threads 1-4 of 54' '^> +1004 worker-1004' '363 samples/s'
	press '$'
	see 'ENDED' 'Threads 1-4 of 104' '^> +1004 worker-1004 +9.1 +9082 '
}

@test "keys: the selection follows its task through sort, search, filter, processes and zoom" {
	replay_at_50s 100 40
	press / 1006 Enter
	see '^> +1006 worker-1006' 'Hot blocks: worker-1006'
	press s s
	see 'TID▲' '^> +1006 worker-1006 +[\d.]+ '
	press I
	see 'TID▼' 'Threads \d+-\d+ of 62' '^> +1006 worker-1006 +[\d.]+ '
	press j
	see '^> +1005 '
	press H
	see 'PID▼' '^> +1004 worker-1004 +36\.\d' 'worker-1004, 4 threads now'
	press Enter
	see 'Threads 1-4 of 4 in process 1004' 'cgroup /services/pool1'
	press Escape
	see Processes
	press H f 'POOL1|1002' Enter
	see "of \d+ that match 'POOL1\|1002'" worker-1002 worker-1007
	see_no worker-1001 worker-1008
	press f x Enter
	press f C-u nothing
	see 'No task matches'
	press Escape
	see worker-1008
	press '?'
	see 'Search tasks'
	press '?'
	see Threads
}

@test "keys: phases, functions and annotated code" {
	open_screen 120 30 "hwsamp top $ABAC"
	press '$'
	see ENDED 'Hot blocks: phases, phase C'
	press p b
	see 'Hot functions: phases, all phases' '(4[5-9]|5\d)\.\d +phase_a' '2\d\.\d +phase_b'
	press p p
	see 'phase B \(held\)' '(8|9|10)\d\.\d +phase_b'
	press a
	see 'phase_b in phases' 'phases.c:\d+ +DEFINE_SPIN\(phase_b, 2\)' '\d\.\d +> [0-9a-f]+ +\w+ ' '(jnz|jz) +0x'
	press Escape
	see 'Hot functions'
}

@test "generated code that cannot be annotated is called that" {
	hwsamp record -o jit.hws -- "$WORKLOADS/toy_jit" none 0.05
	open_screen 120 30 'hwsamp top jit.hws'
	press '$'
	see ENDED 'anon'
	press a
	see 'generated at run time.* jitdump'
}

@test "the mouse selects, sorts, scrolls and picks a phase" {
	replay_at_50s 100 28 TERM=xterm-256color
	mouse 0 68 4
	see 'Hot blocks: worker-1000, phase A \(held\)' 'alpha\+0x10'
	mouse 0 12 9
	see 'COMMAND▲'
	mouse 0 7 9
	mouse 0 7 9
	see 'TID▼'
	press g
	see '^> +1011 '
	mouse 0 12 11
	see '^> +1010 '
	mouse 65 12 11
	see '^> +1007 '
	mouse 0 3 28
	see '── Help'
}

@test "every size is drawn, down to a single cell, and Tab reaches the panes that do not fit" {
	replay_at_50s 100 28
	terminal resize-window -x 80 -y 24
	see_no 'Top-down'
	see '^hwsamp top.{62}PAUSED$|^hwsamp top.{63}PAUSED$' 'Hot blocks' '── Phases' 'q Quit'
	press Tab
	see 'Top-down: not available' 'holds no Top-down counts'
	press BTab
	terminal resize-window -x 40 -y 10
	see '^> +1000 worker-\S+ +100.0 +C [ ABC]+$' 'lost 0%'
	for size in '20 4' '7 2' '1 1' '300 3' '3 90'; do
		terminal resize-window -x "${size% *}" -y "${size#* }"
		press Tab Tab a j Escape Tab '?' '?' / x Escape
	done
	terminal resize-window -x 200 -y 50
	press g
	see '1000 worker-1000 .* gamma .*/services/pool0 +A+B+C+'
	see_no status
}

@test "without UTF-8 or colour, letters carry the meaning" {
	replay_at_50s 100 28
	save_screen drawn
	screen -e | grep -P '\e\[(48;5;\d+|4[1-7])m'
	close_screen
	replay_at_50s 100 28 'NO_COLOR=1 LC_ALL=C'
	see '\| +A{10}B{10}C{5}\|' 'CPU%v'
	save_screen plain
	is_plain
	close_screen
	replay_at_50s 100 28 '' '-C --ascii'
	see_again plain
	is_plain
}

@test "hostile names, paths and symbols stay text" {
	local name=$'\e]2;x\a\xff\e[2J漢'
	objcopy --redefine-sym $'phase_a=\e[31mred\xfe' "$WORKLOADS/phases" "./$name"
	hwsamp record -o r -- "./$name" A 0.2
	rm "./$name"
	open_screen 140 24 'hwsamp top r'
	press '$'
	see ENDED '> +\d+ \?\]2;x\?\?\?\[2J漢 +│' '\?\[31mred\?\+0x\w+ +phases.c:\d +\?\]2;x\?\?\?\[2J漢'
	press a
	see '\?\[31mred\? in \?\]2;x'
	[[ $(terminal display -p '#{pane_title}') != x ]]
}

@test "signals restore the terminal, and a hang-up ends top and its command" {
	for signal in INT TERM QUIT USR1 SEGV; do
		open_screen 80 24 "ulimit -c 0; sh -c 'echo \$\$ >pid; exec hwsamp top $BUSY'"
		see REPLAY
		kill -s $signal "$(<pid)"
		see 'status \d+'
		has_modes_restored
		close_screen
	done
	open_screen 80 24 "trap '' HUP; setsid sh -c 'echo \$\$ >pid; exec hwsamp top -- sh -c \"echo \\\$\\\$ >child; exec sleep 600\"' <&1 & wait"
	see LIVE
	eventually 30 test -s child
	close_screen
	eventually 30 has_ended "$(<pid)"
	eventually 30 has_ended "$(<child)"
}

@test "Ctrl-Z hands the terminal back, and fg takes it again" {
	open_screen 80 24 'bash --norc --noediting'
	press "hwsamp top $BUSY" Enter
	see REPLAY
	press C-z
	see Stopped
	has_modes_restored
	press fg Enter
	see REPLAY
	press Z
	see PAUSED
}

@test "what cannot be sampled or read is said before the screen starts" {
	open_screen 100 24 'hwsamp top -- ./absent'
	see 'cannot run ./absent' 'try:' 'status 1'
	close_screen
	open_screen 100 24 "TERM=unheard-of hwsamp top $BUSY"
	see "'unheard-of' is not known" 'status 1'
	close_screen
	head -c -20 "$BUSY" >cut.hws
	open_screen 100 24 'cat cut.hws | hwsamp top -'
	see REPLAY
	press '$'
	see ENDED 'is truncated'
}

@test "-n and --duration close the screen by themselves" {
	open_screen 80 24 "hwsamp top -n 2 -d 0.1 -- sleep 600 && hwsamp top --duration 0.2 -- sleep 600 && hwsamp top -n 9 $ABAC -d 60"
	see 'status 0'
}

@test "a perf.data is replayed" {
	perf record -q -N -e cpu-clock -o perf.data -- "$WORKLOADS/phases" AB 0.2
	open_screen 100 24 'hwsamp top perf.data'
	press '$'
	see ENDED 'source perf.data' '│[ .]*A[A.]*B[B.]* *│' 'phase_b\+0x'
}
