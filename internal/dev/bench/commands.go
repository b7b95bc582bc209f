package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// repeats is how often a short command is timed.
const repeats = 21

// apply stores a directory of manifests, one to a file, through a running server.
func apply(t *trial) error {
	s, err := t.serve(workspace{}, instant)
	if err != nil {
		return err
	}
	const manifest = "apiVersion: leather/v1\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n"
	dir := filepath.Join(s.root, "manifests")
	files := map[string]string{}
	for i := range t.size(2500) {
		name := fmt.Sprint("applied", i)
		files["agents/"+name+".yaml"] = fmt.Sprintf(manifest, "Agent", name, "systemPrompt: You are "+name+".")
		files["curings/"+name+".yaml"] = fmt.Sprintf(manifest, "Curing", name, "agent: "+name+", queue: "+name)
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	cost, err := s.cost(func() error {
		out, took, err := s.leather("apply", "-f", dir)
		if err != nil {
			return err
		}
		t.report(fmt.Sprintf("%d resources", strings.Count(out, " created\n")), ms(took), millis, under(2000))
		began := time.Now()
		for _, kind := range []string{"curings", "agents"} {
			if _, _, err := s.leather("wait", kind, "--all", "--for", "Ready", "--timeout", "4m"); err != nil {
				return err
			}
		}
		t.report("and then until all are Ready", ms(time.Since(began)), millis, under(3000))
		return nil
	})
	if err == nil {
		t.note("the server's CPU for both", ms(cost.cpu), millis)
	}
	return err
}

// get lists from a store that real runs have filled.
func get(t *trial) error {
	s, err := t.serve(workspace{spares: 9}, instant)
	if err != nil {
		return err
	}
	if err := s.work(t.size(100_000)); err != nil {
		return err
	}
	for _, how := range []string{"a server", "no server"} {
		for _, kind := range []string{"curings", "runs"} {
			times := make([]time.Duration, repeats)
			for i := range times {
				out, took, err := s.leather("get", kind)
				if err != nil {
					return err
				}
				if !strings.Contains(out, finalStage) {
					return fmt.Errorf("get %s printed %q", kind, out)
				}
				times[i] = took
			}
			t.report(fmt.Sprintf("%s, with %d runs and %s, p50", kind, s.sent, how), percentile(times, 50), millis, under(50))
		}
		s.stop()
	}
	return nil
}

// binary measures the file, and the cost of starting it.
func binary(t *trial) error {
	info, err := os.Stat(t.bin)
	if err != nil {
		return err
	}
	var times, cpu []time.Duration
	for range repeats {
		cmd := exec.CommandContext(t.ctx, t.bin, "version")
		cmd.Dir, cmd.Env = t.dir, []string{"HOME=" + t.dir}
		began := time.Now()
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("leather version: %w", err)
		}
		times = append(times, time.Since(began))
		cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	t.report("size", float64(info.Size())/(1<<20), megabytes, under(60))
	t.report("version, p50", percentile(times, 50), millis, under(20))
	t.note("its CPU, p50", percentile(cpu, 50), millis)
	return nil
}
