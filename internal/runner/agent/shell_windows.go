package agent

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// shellCommand passes the line as it is: cmd.exe does not read Go's quoting of arguments.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /S /C "` + line + `"`}
	cmd.Cancel = func() error {
		if cmd.ProcessState != nil {
			return nil // Its id may be another process's by now.
		}
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
	return cmd
}
