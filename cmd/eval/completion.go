package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

// completionName is the command name that cobra's scripts are generated for. Under
// the name eval they would also fire for the shell's builtin, and run the line being
// typed. Each script's binding adds completion for paths that end in /eval.
const completionName = "toolmend-eval"

type completionScript struct {
	write   func(root *cobra.Command, w io.Writer) error
	binding string
}

var completionScripts = map[string]completionScript{
	"bash": {func(root *cobra.Command, w io.Writer) error { return root.GenBashCompletionV2(w, true) }, `
# Bash looks a command up by its base name, so the builtin comes here too.
__toolmend_eval_by_path() {
    if [[ ${COMP_WORDS[0]} == */* ]]; then
        __start_toolmend-eval "$@"
    elif declare -F _command >/dev/null; then
        _command "$@"
    fi
}
complete -o default -F __toolmend_eval_by_path eval
`},
	"zsh": {(*cobra.Command).GenZshCompletion, `
# Skip what zsh would go on to offer for the builtin.
_toolmend-eval-by-path() {
    _compskip=all
    _toolmend-eval "$@"
}
compdef _toolmend-eval-by-path -p '*/eval'
`},
	"fish": {func(root *cobra.Command, w io.Writer) error { return root.GenFishCompletion(w, true) }, `
function __toolmend_eval_by_path
    string match -q '*/eval' -- (commandline -opc)[1]
end
complete -c eval -n __toolmend_eval_by_path -n __toolmend_eval_clear_perform_completion_once_result
complete -c eval -n __toolmend_eval_by_path -n __toolmend_eval_prepare_completions -f -a '$__toolmend_eval_comp_results'
`},
	"powershell": {(*cobra.Command).GenPowerShellCompletionWithDesc, `
Register-ArgumentCompleter -CommandName 'eval', 'eval.exe' -ScriptBlock ${__toolmend_evalCompleterBlock}
`},
}

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish|powershell",
		Short:     "Print a shell's completion script",
		Long:      "Print a script that completes this program when it is called by a path, or as " + completionName + ".",
		Example:   "  source <(bin/eval completion bash)    # or zsh\n  bin/eval completion fish | source",
		ValidArgs: slices.Sorted(maps.Keys(completionScripts)),
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			script := completionScripts[args[0]]
			if err := script.write(&cobra.Command{Use: completionName}, cmd.OutOrStdout()); err != nil {
				return err
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), script.binding)
			return err
		},
	}
}
