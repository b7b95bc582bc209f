package controllers

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/internal/agent"
	"leather/reconciler"
)

// The reasons for which one node does not do what another may.
const (
	reasonNoMatch = "NoMatchingNode"
	reasonNotHere = "PathNotFound"
)

// lack words a reason for standing aside.
type lack struct {
	// here comes before what one node lacks, and everywhere is the format for when all do.
	here, everywhere string
}

var lacks = map[string]lack{
	reasonNoMatch: {"lacks the labels ", "no live node has the labels %s; start one with leather serve --node-label, or change nodeSelector"},
	reasonNotHere: {"does not have ", "no live node that may run it has %s; create it, or correct the path"},
}

// pathRecheck is how often a node looks for a directory that it lacks.
const pathRecheck = 2 * time.Second

func standby(format string, args ...any) error {
	return &reconciler.NotReady{Reason: api.ReasonStandby, Message: fmt.Sprintf(format, args...), Starting: true}
}

// standAside says what this node lacks. Among several that is no fault of its own, and so not in its log.
func (s *System) standAside(reason, what string) error {
	if !s.cluster.shared {
		return reconciler.Waiting(reason, lacks[reason].everywhere, what)
	}
	return &reconciler.NotReady{Reason: reason, Message: lacks[reason].here + what, Starting: true}
}

// nowhere makes a fault of a reason for standing aside, as no node has given a better one.
func nowhere(ready *api.Condition) {
	if words, ok := lacks[ready.Reason]; ok {
		ready.Status, ready.Message = metav1.ConditionFalse, fmt.Sprintf(words.everywhere, strings.TrimPrefix(ready.Message, words.here))
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// selected says why a nodeSelector leaves this node out.
func (s *System) selected(selector map[string]string) error {
	if labels.SelectorFromSet(selector).Matches(labels.Set(s.opts.Node.Labels())) {
		return nil
	}
	return s.standAside(reasonNoMatch, labels.Set(selector).String())
}

// needFiles waits for the files that a run would use. job may be nil.
func (s *System) needFiles(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) error {
	if !s.cluster.shared {
		return nil
	}
	err := s.mirrors.need(p, a)
	if job != nil {
		err = cmp.Or(err, s.mirrors.need(p, job))
	}
	var dirs []string
	for _, member := range def.Members() {
		onDemand, _ := member.Library.OnDemand()
		for _, skill := range onDemand {
			err, dirs = cmp.Or(err, s.mirrors.need(p, skill)), append(dirs, skill.Origin.BaseDir)
		}
		for _, ref := range member.Library.Members() {
			if obj := p.Get(ref); obj != nil {
				err = cmp.Or(err, s.mirrors.need(p, obj))
			}
		}
		if member.Hooks != (api.Hooks{}) {
			dirs = append(dirs, member.BaseDir)
		}
	}
	if names, _, _ := def.Check(s.registry); slices.ContainsFunc(names, s.builtins.UsesFiles) {
		dirs = append(dirs, def.BaseDir)
	}
	for _, dir := range dirs {
		if err == nil && dir != "" && !exists(dir) {
			p.Again(pathRecheck)
			return s.standAside(reasonNotHere, dir)
		}
	}
	return err
}
