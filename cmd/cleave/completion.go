package main

import (
	"maps"
	"os"
	"slices"
	"strings"
	"text/template"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string {
	return `Add the line for your shell to its start-up file:

	source <(cleave completion bash)
	source <(cleave completion zsh)
	cleave completion fish | source`
}

// Where a script offers nothing, the shell offers file names.
const completionScripts = `
{{- define "bash" -}}
_cleave() {
	local words word=${COMP_WORDS[COMP_CWORD]}
	case $COMP_CWORD:${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD-1]}:$word in
	1:*) words="{{range .Children}}{{.Name}} {{end}}--help --version" ;;
{{- range $command := .Children}}
	*:{{.Name}}:*:-*) words="{{range .Flags}}--{{.Name}} {{end}}--help" ;;
{{- range .Flags}}{{if .Enum}}
	*:{{$command.Name}}:--{{.Name}}:*) words="{{choices .Value}}" ;;
{{- end}}{{end}}
{{- range .Positional}}{{if .Enum}}
	2:{{$command.Name}}:*) words="{{choices .}}" ;;
{{- end}}{{end}}
{{- end}}
	esac
	COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _cleave cleave
{{end}}

{{- define "zsh" -}}
autoload -U +X compinit bashcompinit
(( $+functions[compdef] )) || compinit
bashcompinit
{{template "bash" .}}
{{- end}}

{{- define "fish" -}}
complete -c cleave -f -n __fish_use_subcommand -a "{{range .Children}}{{.Name}} {{end}}"
{{range $command := .Children}}
{{- range .Flags -}}
complete -c cleave -n "__fish_seen_subcommand_from {{$command.Name}}" -l {{.Name}}
{{- if .Enum}} -x -a "{{choices .Value}}"{{else if not .IsBool}} -r{{end}}
{{end}}
{{- range .Positional}}{{if .Enum -}}
complete -c cleave -n "__fish_seen_subcommand_from {{$command.Name}}" -f -a "{{choices .}}"
{{end}}{{end}}
{{- end}}
{{- end}}`

func (c *completionCommand) Run(parsed *kong.Context) error {
	choices := func(v *kong.Value) string {
		return strings.TrimSpace(strings.Join(slices.Sorted(maps.Keys(v.EnumMap())), " "))
	}
	scripts := template.Must(template.New("").Funcs(template.FuncMap{"choices": choices}).Parse(completionScripts))
	return scripts.ExecuteTemplate(os.Stdout, c.Shell, parsed.Model)
}
