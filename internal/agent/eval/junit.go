package eval

import (
	"encoding/xml"
	"fmt"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time       string           `xml:"time,attr"`
	Properties *junitProperties `xml:"properties"`
	Cases      []junitCase      `xml:"testcase"`
}

type junitProperties struct {
	List []junitProperty `xml:"property"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// propertiesOf returns the figures by which Models are compared, or nil.
func propertiesOf(r *Report) *junitProperties {
	if r.Model == "" || r.Error != "" {
		return nil
	}
	list := []junitProperty{
		{"model", r.Model}, {"passRate", fmt.Sprintf("%.4f", r.PassRate)},
		{"tokens", fmt.Sprint(r.Spent.Usage.Total())}, {"seconds", fmt.Sprintf("%.3f", r.Spent.Seconds)},
	}
	if r.Spent.Cost != nil {
		list = append(list, junitProperty{"cost", fmt.Sprintf("%.6f", *r.Spent.Cost)})
	}
	return &junitProperties{list}
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	Time    string      `xml:"time,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes a suite for each report. A case fails if any of its runs did,
// and an eval without a verdict has one more case, which is in error.
func JUnit(reports []*Report) ([]byte, error) {
	var all struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	for _, r := range reports {
		suite := junitSuite{Name: r.Title(), Time: fmt.Sprintf("%.3f", r.Seconds), Properties: propertiesOf(r)}
		for _, c := range r.Cases {
			one := junitCase{Name: c.Name, Class: r.Title(), Time: fmt.Sprintf("%.3f", c.Seconds)}
			if run := c.FirstFailure(); run != nil {
				suite.Failures++
				one.Failure = &junitFault{run.Why, fmt.Sprintf("%d of %d runs passed: %s\n\n%s", c.Passed, c.Total, run.Why, run.Answer)}
			}
			suite.Cases = append(suite.Cases, one)
		}
		if r.Error != "" {
			suite.Errors++
			suite.Cases = append(suite.Cases, junitCase{
				Name: "(no verdict)", Class: r.Title(), Time: "0", Error: &junitFault{r.Error, r.Error},
			})
		}
		suite.Tests = len(suite.Cases)
		all.Tests += suite.Tests
		all.Failures += suite.Failures
		all.Errors += suite.Errors
		all.Suites = append(all.Suites, suite)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}
