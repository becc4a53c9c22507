# Bash completion for ibs_exporter. It reads --help, so it knows the commands of any version.
# shellcheck shell=bash

_ibs_exporter() {
    local line=${COMP_LINE:0:COMP_POINT} words help choices command=()
    read -ra words <<< "$line"
    [[ $line != *' ' ]] || words+=('')
    local word=${words[-1]}
    [[ ${#words[@]} -le 2 || ${words[1]} == -* || ${words[1]} == help ]] || command=("${words[1]}")
    help=$("$1" "${command[@]}" --help 2> /dev/null) || return

    if [[ $word == --*=* ]]; then
        choices=$(grep -oP "^  \\Q${word%%=*}\\E=\\K\\S+\\|\\S+" <<< "$help" | tr '|' ' ')
        word=${word#*=}
    elif [[ $word == -* ]]; then
        choices=$(grep -oP '^  \K--[\w.-]+=?' <<< "$help")
    elif [[ ${#words[@]} == 2 || ${words[1]} == help ]]; then
        choices=$(grep -oP '^  \K[a-z][\w-]*' <<< "$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2> /dev/null
}

complete -o default -F _ibs_exporter ibs_exporter
