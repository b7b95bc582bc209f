package config

import "github.com/spf13/pflag"

// AddFlags adds a flag for each setting, except where flags has one of that name.
func AddFlags(flags *pflag.FlagSet) {
	for _, row := range table {
		if row.is(yamlOnly) || flags.Lookup(row.flag()) != nil {
			continue
		}
		flag := flags.VarPF(&flagValue{row: row, text: row.fallback}, row.flag(), "", row.doc)
		if row.kind.name == kindBool {
			flag.NoOptDefVal = "true"
		}
	}
}

// flagValue refuses a bad value while flags are parsed, which makes it a usage error.
type flagValue struct {
	row  setting
	text string
	set  bool
}

func (f *flagValue) String() string { return f.text }
func (f *flagValue) Type() string   { return f.row.kind.name }

func (f *flagValue) Set(text string) error {
	if f.row.kind.name == kindList && f.text != f.row.fallback {
		text = f.text + "," + text // the flag of a list can be repeated
	}
	if f.row.kind.name == kindPatterns && f.set {
		text = f.text + "\n" + text
	}
	f.text, f.set = text, true
	return f.row.kind.set(new(Settings), f.row.key, value{text: text})
}
