# shellcheck shell=bash
# Commands and options are read from --help, so this follows the installed hwsamp.

_hwsamp_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_hwsamp() {
	# shellcheck disable=SC2034
	local cur prev words cword split i
	_init_completion -s || return

	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] && _command_offset $((i + 1)) && return
	done
	if ((cword == 1)); then
		_hwsamp_offer "$("$1" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p') --help --version"
		return
	fi
	case $prev in
	--source) _hwsamp_offer 'kmod bpf perf' ;;
	--evidence) _hwsamp_offer 'branches precise instructions cycles timer' ;;
	--format) _hwsamp_offer 'simpoint gem5 looppoint champsim dynamorio jobs' ;;
	--for) _hwsamp_offer 'simpoint gem5 looppoint champsim dynamorio' ;;
	--sort)
		if [[ ${words[1]} == report ]]; then
			_hwsamp_offer 'command pid thread task cgroup workload cpu object function line'
		else
			_hwsamp_offer 'cpu samples id name ipc retiring speculation frontend backend'
		fi
		;;
	-p | --pid | -t | --tid) _pids ;;
	*)
		if [[ $cur == -* ]]; then
			_hwsamp_offer "$("$1" "${words[1]}" --help 2>/dev/null |
				sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p')"
		else
			_filedir
		fi
		;;
	esac
}

complete -F _hwsamp hwsamp
