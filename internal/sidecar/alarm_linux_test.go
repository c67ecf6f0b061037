package sidecar

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"testing"
	"time"
)

func TestAlarmSoundsWhenAnIdleProcessWorks(t *testing.T) {
	cmd := exec.Command("sh", "-c", "read line; while :; do :; done")
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	defer kill()
	alarms := make(chan os.Signal, 1)
	signal.Notify(alarms, alarmSignal)
	defer signal.Stop(alarms)
	var alarm cpuAlarm
	defer alarm.close()

	for deadline := time.Now().Add(time.Minute); !alarm.arm(cmd.Process.Pid); {
		if time.Now().After(deadline) {
			t.Fatal("no alarm can be set on an idle process")
		}
	}
	fmt.Fprintln(input)
	select {
	case <-alarms:
	case <-time.After(time.Minute):
		t.Fatal("the alarm did not sound")
	}
	if alarm.arm(cmd.Process.Pid) {
		t.Error("a process that has just worked counts as idle")
	}
	if kill(); alarm.arm(cmd.Process.Pid) {
		t.Error("an alarm was set on a process that has gone")
	}
}
