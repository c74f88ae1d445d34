# shellcheck shell=bash
# Bash completion for eddy. It reads the commands and flags from the program's --help.

_eddy() {
  local program=${1/#\~\//$HOME/} current=$2 path=() commands=() flags=() word
  # For each flag that takes a value: its choices, if it has a fixed set.
  local -A values=()

  _eddy_read_help
  local previous=$program
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    # Bash makes three words of --flag=value.
    [[ -z $word || $word == = ]] && continue
    if [[ -z ${values[$previous]+set} && " ${commands[*]} " == *" $word "* ]]; then
      path+=("$word")
      _eddy_read_help
    fi
    previous=$word
  done

  local candidates=${commands[*]}
  if [[ -n ${values[$previous]+set} ]]; then
    candidates=${values[$previous]}
  elif [[ $current == -* ]]; then
    candidates=${flags[*]}
  fi
  mapfile -t COMPREPLY < <(compgen -W "$candidates" -- "$current" | sort -u)
}

# Replaces the caller's `commands` with those below `path`. Flags add up, since those of a command
# also hold below it.
_eddy_read_help() {
  local line section name names type choices
  commands=()
  while IFS= read -r line; do
    if [[ $line != ' '* ]]; then
      section=$line
    elif [[ $section == Subcommands: && $line =~ ^\ \ ([^ ]+) ]]; then
      commands+=("${BASH_REMATCH[1]}")
    elif [[ $section == Options: && $line =~ ^\ \ (-[^ ]+)(\ [^ ]+)? ]]; then
      IFS=, read -ra names <<<"${BASH_REMATCH[1]}"
      type=${BASH_REMATCH[2]} choices=
      [[ $type =~ \{(.*)\} ]] && choices=${BASH_REMATCH[1]//,/ }
      for name in "${names[@]}"; do
        flags+=("$name")
        if [[ -n $type ]]; then values[$name]=$choices; else unset 'values[$name]'; fi
      done
    fi
  done < <("$program" "${path[@]}" --help 2>/dev/null)
}

# Where nothing matches, Bash offers files.
complete -o default -F _eddy eddy
