package api

import (
	"cmp"
	"slices"
)

// Language is what an [Expression] is written in.
type Language int

// The languages of expressions.
const (
	JSONSchema Language = iota
	// ExprCondition is an expr expression that is true or false, and ExprValue one that gives any value.
	ExprCondition
	ExprValue
	// Template is text with expressions between {{ and }}.
	Template
	CronSchedule
	TimeZoneName
	// GoTemplatePath is a file's path in the language of Go's templates, over date and agent.
	GoTemplatePath
)

// Expression is a field whose text takes a parser to check. [Validate] leaves that to its caller, as this package has none.
type Expression struct {
	// Path is as in [FieldError].
	Path     string
	Language Language
	// Text is empty if the field is unset.
	Text string
	// Variables are the names that an expr expression or a template may read.
	Variables []string
	// Fields has, for those of them whose fields are known, each field with the reason why it cannot be read here, or "".
	Fields map[string]map[string]string
	// TakesEnv says that a template may hold {{env:NAME}}.
	TakesEnv bool
	// TimeZone and BothDays qualify a schedule.
	TimeZone string
	BothDays bool
}

// Expressions returns the fields of obj's spec that take a parser to check.
func Expressions(obj Object) []Expression {
	if spec, ok := obj.SpecValue().(interface{ expressions() []Expression }); ok {
		return spec.expressions()
	}
	return nil
}

// expressionList gathers expressions and templates, each with the scope that holds where it stands.
type expressionList struct {
	all       []Expression
	variables []string
	fields    map[string]map[string]string
}

// with adds variables to the scope, until restore is called.
func (l *expressionList) with(variables ...string) (restore func()) {
	before := l.variables
	l.variables = slices.Concat(before, variables)
	return func() { l.variables = before }
}

func (l *expressionList) add(path string, language Language, text string) {
	l.all = append(l.all, Expression{Path: path, Language: language, Text: text, Variables: l.variables, Fields: l.fields})
}

func (l *expressionList) addWithEnv(path, template string) {
	l.add(path, Template, template)
	l.all[len(l.all)-1].TakesEnv = true
}

func (l *expressionList) addMap(path string, expressions map[string]string) {
	for _, name := range sortedKeys(expressions) {
		// An empty one is a fault here, where elsewhere it is a field that is unset.
		l.add(path+"."+name, ExprValue, cmp.Or(expressions[name], " "))
	}
}

// addQueue adds the name of a queue that a run's result goes to.
func (l *expressionList) addQueue(path, template string) {
	defer l.with(VariableHide, VariableCorrelation)()
	l.add(path, Template, template)
}

// Variables are the names that a field takes between {{ and }}.
type Variables struct {
	Names []string
	// Noun says what one of them is, such as "variable of a path". It is empty if the field takes none.
	Noun string
	// Open says that any other name may be filled in too.
	Open bool
	// Undeclared says that they are open only because nothing declares any.
	Undeclared bool
}

// VariablesOf returns the variables that one of obj's [Texts] takes, unless it is a prompt.
func VariablesOf(obj Object, t Text) Variables {
	if spec, ok := obj.SpecValue().(interface{ variables(Text) Variables }); ok {
		if own := spec.variables(t); own.Noun != "" {
			return own
		}
	}
	if t.Field == "queue" || t.Field == "queuePattern" {
		return Variables{Names: []string{VariableCorrelation, VariableHide}, Noun: "variable of a queue's name"}
	}
	return Variables{}
}
