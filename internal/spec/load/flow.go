package load

import (
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

// consumers holds who takes from each queue. A prefix is kept with its slash.
type consumers map[string][]api.Object

func (c consumers) of(queue string) []api.Object {
	found := slices.Clone(c[queue])
	for i := range len(queue) - 1 {
		if queue[i] == '/' {
			found = append(found, c[queue[:i+1]]...)
		}
	}
	return found
}

// flow warns about work that would wait for ever, or go round for ever.
func (c *checker) flow() {
	byQueue := consumers{}
	for _, obj := range api.All(c.all) {
		input := api.Reads(obj)
		queue := input.Queue
		if input.Prefix != "" {
			queue = input.Prefix + "/"
		}
		if queue != "" {
			byQueue[queue] = append(byQueue[queue], obj)
		}
	}
	queues := slices.Sorted(maps.Keys(byQueue))
	for _, obj := range c.Objects {
		for _, o := range api.Writes(obj) {
			// The consumer may be among what could not be loaded.
			if len(byQueue.of(o.Queue)) == 0 && len(c.Broken)+len(c.Held) == 0 {
				c.add(obj, o.Path, true, "nothing consumes queue %q%s", o.Queue, textx.Suggest(o.Queue, queues))
			}
		}
	}
	c.cycles(byQueue)
}

func (c *checker) cycles(byQueue consumers) {
	type step struct {
		obj   api.Object
		field string
	}
	var (
		trail []step
		visit func(api.Object)
	)
	own, done, open := api.NewSet(c.Objects...), map[api.Ref]bool{}, map[api.Ref]int{}
	report := func(loop []step) {
		var names []string
		for _, s := range loop {
			names = append(names, s.obj.Ref().String())
		}
		if i := slices.IndexFunc(loop, func(s step) bool { return own[s.obj.Ref()] != nil }); i >= 0 {
			c.add(loop[i].obj, loop[i].field, true, "work goes round in a cycle: %s -> %s", strings.Join(names, " -> "), names[0])
		}
	}
	visit = func(obj api.Object) {
		if start, ok := open[obj.Ref()]; ok {
			report(trail[start:])
		}
		if done[obj.Ref()] {
			return
		}
		done[obj.Ref()] = true
		open[obj.Ref()] = len(trail)
		for _, o := range api.Writes(obj) {
			trail = append(trail, step{obj, o.Path})
			for _, next := range byQueue.of(o.Queue) {
				visit(next)
			}
			trail = trail[:len(trail)-1]
		}
		delete(open, obj.Ref())
	}
	for _, obj := range c.Objects {
		visit(obj)
	}
}
