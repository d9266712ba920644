# shellcheck shell=bash
# Drives a program in a tmux server of the test's own, and asserts on its screen.
SCREEN_PATIENCE=${SCREEN_PATIENCE:-30}

terminal() {
	tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

# usage: open_screen COLUMNS LINES SHELL_COMMAND. Afterwards the screen says "status N".
open_screen() {
	LANG=C.UTF-8 LC_ALL='' terminal new-session -d -x "$1" -y "$2" \
		bash -c "$3; echo status \$?; sleep 600"
}

close_screen() {
	[[ ! -S $BATS_TEST_TMPDIR/tmux ]] || terminal kill-server 2>/dev/null || true
	rm -f "$BATS_TEST_TMPDIR/tmux"
}

press() {
	terminal send-keys "$@"
}

# usage: mouse BUTTON COLUMN LINE, from 1. Button 0 is the left one, and 65 the wheel downwards.
mouse() {
	terminal send-keys -l $'\e'"[<$1;$2;$3M"
	(($1)) || terminal send-keys -l $'\e'"[<$1;$2;$3m"
}

# shellcheck disable=SC2120
screen() {
	terminal capture-pane -p "$@"
}

is_shown() {
	LC_ALL=C.UTF-8 grep -qP -- "$1" <<<"$shown"
}

is_on_screen() {
	shown=$(screen) && is_shown "$1"
}

is_off_screen() {
	shown=$(screen) && ! is_shown "$1"
}

# Each waits until that is so of every one of its Perl patterns. A look takes a second in a guest,
# so one serves as many patterns as it can.
see() {
	local pattern shown=''
	for pattern; do
		[[ -n $shown ]] && is_shown "$pattern" && continue
		eventually "$SCREEN_PATIENCE" is_on_screen "$pattern" || { screen; return 1; }
	done
}

see_no() {
	local pattern
	for pattern; do
		eventually "$SCREEN_PATIENCE" is_off_screen "$pattern" || { screen; return 1; }
	done
}
