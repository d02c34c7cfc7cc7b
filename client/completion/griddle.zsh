#compdef griddle
# Completes griddle's command line in zsh.

local complete=${${(%):-%x}:A:h:h:h}/griddle/complete
local -a typed=("${(@Q)words[1,CURRENT-1]}" "${(Q)PREFIX}")
local -a lines=("${(@f)$("$complete" "${typed[@]/#\~\//$HOME/}")}")

compset -P 1 '--[^=]##='
if [[ $lines[1] == files ]]; then
	_files
else
	# _describe wants a colon where the lines have a tab.
	local -a candidates=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
	_describe -t values griddle candidates
fi
