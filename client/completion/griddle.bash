# shellcheck shell=bash
# Completes griddle's command line in bash. It works without the bash-completion package too.

_griddle_complete=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../griddle/complete

# Sets `words` to those up to the cursor. Bash cuts them at = : and @ as well as at blanks.
_griddle_join_words() {
	local line=${COMP_LINE:0:COMP_POINT} i blanks piece
	for ((i = 0; i <= COMP_CWORD; i++)); do
		blanks=${line%%[![:space:]]*}
		line=${line#"$blanks"}
		piece=${COMP_WORDS[i]:-}
		((i < COMP_CWORD)) || piece=$line
		line=${line#"$piece"}
		if [[ $blanks || $i == 0 ]]; then
			words+=("$piece")
		else
			words[-1]+=$piece
		fi
	done
}

# Sets `arguments` to `words` as the program would get them, without running anything in them.
# Fails if the cursor is at the file of a redirection.
_griddle_unquote_words() {
	local word is_target=false redirection=''
	for word in "${words[@]}"; do
		is_target=false
		if [[ $redirection ]]; then
			is_target=true redirection=
		elif [[ $word =~ ^[0-9\&]?[\<\>]+(.*) ]]; then
			is_target=true
			[[ ${BASH_REMATCH[1]} ]] || redirection=$word
		else
			word=${word/#\~\//$HOME/}
			arguments+=("${word//[\"\'\\]/}")
		fi
	done
	! $is_target
}

_griddle() {
	local words=() arguments=() lines=(files) candidate
	COMPREPLY=()
	_griddle_join_words
	if _griddle_unquote_words; then
		mapfile -t lines < <("$_griddle_complete" "${arguments[@]}")
	fi
	if [[ ${lines[0]:-} == files ]]; then
		compopt -o default
		return
	fi

	# Bash replaces only $2, the end of the word.
	local typed=${arguments[-1]}
	[[ $typed != --*=* ]] || typed=${typed#*=}
	for candidate in "${lines[@]:1}"; do
		candidate=${candidate%%$'\t'*}
		if [[ $candidate == "$typed"* ]]; then
			COMPREPLY+=("${candidate#"${typed%"$2"}"}")
		fi
	done
}

complete -F _griddle griddle
