package load

import (
	"encoding/base64"
	"fmt"
	"path/filepath"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// readInputFiles moves each case's inputFile into its inputs, so that a gate needs no file, and an edit to one is a new Eval.
func (f *file) readInputFiles(decls []*short.Decl, r *node.Report) {
	for _, d := range decls {
		e, ok := d.Object.(*api.Eval)
		if !ok {
			continue
		}
		for i := range e.Spec.Cases {
			if err := f.readInputFile(&e.Spec.Cases[i]); err != nil {
				line, key := d.Position(fmt.Sprintf("spec.cases[%d].inputFile", i))
				r.Errorf(line, key, "the inputFile of case %q: %v", e.Spec.Cases[i].Name, err)
			}
		}
	}
}

func (f *file) readInputFile(c *api.Case) error {
	if c.InputFile == "" {
		return nil
	}
	path, data, err := f.include(c.InputFile)
	if err != nil {
		return err
	}
	if len(data) > node.MaxBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, node.MaxBytes>>20)
	}
	c.Inputs = []api.CaseInput{{Name: filepath.Base(path), Data: base64.StdEncoding.EncodeToString(data)}}
	c.InputFile = ""
	return nil
}

// unreadFiles returns a fault for each file that an Eval still names, since it has not come through the loader.
func unreadFiles(e *api.Eval) (faults []api.FieldError) {
	const onlyLoaded = "is read only when leather loads the eval from a file; send its %s instead"
	if e.Spec.CasesFile != "" {
		faults = append(faults, api.FieldError{Path: "spec.casesFile", Message: fmt.Sprintf(onlyLoaded, "cases")})
	}
	for i, c := range e.Spec.Cases {
		if c.InputFile != "" {
			path := fmt.Sprintf("spec.cases[%d].inputFile", i)
			faults = append(faults, api.FieldError{Path: path, Message: fmt.Sprintf(onlyLoaded, "bytes as the data of an input")})
		}
	}
	return faults
}
