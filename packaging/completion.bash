# Completion for feedd's programs. Options and commands come from --help, resources from the configuration.
# shellcheck shell=bash

_feedd_resources() {
    local config=()
    [[ $COMP_LINE =~ --config[=\ ]([^ ]+) ]] && config=("--config=${BASH_REMATCH[1]/#\~/$HOME}")
    feeddctl resources --json "${config[@]}" 2>/dev/null | sed -nE 's/.*"resource": ?"([A-Za-z0-9_-]+)".*/\1/p'
}

# With no match, bash goes on to file names.
_feedd() {
    local program=${1/#\~/$HOME} word=$2 before=${COMP_LINE:0:COMP_POINT} words=
    before=${before%"$word"}
    if [[ $before =~ --resource[=\ ]$ ]]; then
        words=$(_feedd_resources)
    elif [[ $word == -* ]]; then
        words=$("$program" --help | sed -nE 's/^  (--[a-z-]+=?).*/\1/p')
    elif [[ ! $before =~ \ [a-z]|=$|--config\ $ ]]; then
        words=$("$program" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    return 0
}

complete -o default -F _feedd feedd-producer feedd-consumer feeddctl
