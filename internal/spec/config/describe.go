package config

// Description is a setting, as the reference and the editor schema show it.
type Description struct {
	// Keys are its spellings in config.yaml, the usual one first. Flag has no
	// dashes before it. Each is empty where the setting cannot be given that way.
	Keys      []string
	Flag, Env string
	// Type is the word that --help shows.
	Type         string
	Values       []string
	Default, Doc string
	// Live says that a running server takes up an edit.
	Live bool
}

// Describe lists every setting.
func Describe() (all []Description) {
	for _, row := range table {
		d := Description{Type: row.kind.name, Values: row.kind.values, Default: row.fallback, Doc: row.doc, Live: row.is(live)}
		if !row.is(yamlOnly) {
			d.Flag = row.flag()
			d.Env = row.env()
		}
		if !row.is(notYAML) {
			d.Keys = []string{row.key}
		}
		for alias, key := range yamlAliases {
			if key == row.key {
				d.Keys = append(d.Keys, alias)
			}
		}
		all = append(all, d)
	}
	return all
}
