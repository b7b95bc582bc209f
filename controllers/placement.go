package controllers

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/work/cluster"
	"leather/reconciler"
)

// The reasons for which one node does not do what another may.
const (
	reasonNoMatchingNode = "NoMatchingNode"
	reasonPathNotFound   = "PathNotFound"
)

// placementMessages words those reasons.
var placementMessages = map[string]struct {
	// oneNode comes before what one node lacks, and allNodes is the format for when all lack it.
	oneNode, allNodes string
}{
	reasonNoMatchingNode: {
		oneNode:  "lacks the labels ",
		allNodes: "no live node has the labels %s; start one with leather serve --node-label, or change nodeSelector",
	},
	reasonPathNotFound: {
		oneNode:  "does not have ",
		allNodes: "no live node that may run it has %s; create it, or correct the path",
	},
}

// pathRecheck is how often a node looks for a directory that it lacks.
const pathRecheck = 2 * time.Second

// standby says that another node does the resource's work.
func standby(format string, args ...any) error {
	return &reconciler.NotReady{Reason: api.ReasonStandby, Message: fmt.Sprintf(format, args...), Starting: true}
}

// nodeLacks says what this node lacks. Among several nodes that is no fault, as another may have it.
func nodeLacks(node *cluster.Node, reason, what string) error {
	messages := placementMessages[reason]
	if !node.Shared() {
		return reconciler.Waiting(reason, messages.allNodes, what)
	}
	return &reconciler.NotReady{Reason: reason, Message: messages.oneNode + what, Starting: true}
}

// markUnschedulable turns what the best of the nodes lacks into a fault of the resource. It leaves other conditions alone.
func markUnschedulable(ready *api.Condition) {
	messages, ok := placementMessages[ready.Reason]
	if !ok {
		return
	}
	ready.Status = metav1.ConditionFalse
	ready.Message = fmt.Sprintf(messages.allNodes, strings.TrimPrefix(ready.Message, messages.oneNode))
}

// checkSelected says why a nodeSelector leaves this node out.
func checkSelected(node *cluster.Node, selector map[string]string) error {
	if labels.SelectorFromSet(selector).Matches(labels.Set(node.Labels())) {
		return nil
	}
	return nodeLacks(node, reasonNoMatchingNode, labels.Set(selector).String())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// fileChecker keeps a node from taking runs whose files it lacks, where other nodes may have them.
type fileChecker struct {
	node      *cluster.Node
	mirrors   *mirrors
	tools     *tools.Registry
	usesFiles func(tool string) bool
}

// check waits for the files that a run would use. job may be nil.
func (c fileChecker) check(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) error {
	if job == nil {
		return c.checkFor(p, def, a)
	}
	return c.checkFor(p, def, a, job)
}

// checkFor waits for the files of a definition, and of the resources that it is made of.
func (c fileChecker) checkFor(p *reconciler.Pass, def *agent.Definition, resources ...api.Object) error {
	if !c.node.Shared() {
		return nil
	}
	for _, obj := range append(resources, libraryResources(p, def)...) {
		if err := c.mirrors.checkFiles(p, obj); err != nil {
			return err
		}
	}
	for _, dir := range c.dirsOf(def) {
		if dir != "" && !exists(dir) {
			p.RequeueAfter(pathRecheck)
			return nodeLacks(c.node, reasonPathNotFound, dir)
		}
	}
	return nil
}

// libraryResources returns the skills and toolsets of a definition and its team.
func libraryResources(cat api.Catalog, def *agent.Definition) (resources []api.Object) {
	for _, member := range def.Members() {
		onDemand, _ := member.Library.OnDemand()
		for _, skill := range onDemand {
			resources = append(resources, skill)
		}
		for _, ref := range member.Library.Members() {
			if obj := cat.Get(ref); obj != nil {
				resources = append(resources, obj)
			}
		}
	}
	return resources
}

// dirsOf returns the directories that a run's skills, hooks and built-in tools work in.
func (c fileChecker) dirsOf(def *agent.Definition) (dirs []string) {
	for _, member := range def.Members() {
		onDemand, _ := member.Library.OnDemand()
		for _, skill := range onDemand {
			dirs = append(dirs, skill.Origin.BaseDir)
		}
		runsCommand := slices.ContainsFunc(member.Steps, func(s api.Step) bool { return !s.Run.IsZero() })
		if member.Hooks != (api.Hooks{}) || runsCommand {
			dirs = append(dirs, member.BaseDir)
		}
	}
	toolNames, _, _ := def.Check(c.tools) // the check of its tools reports any fault
	if slices.ContainsFunc(toolNames, c.usesFiles) {
		dirs = append(dirs, def.BaseDir)
	}
	return dirs
}
