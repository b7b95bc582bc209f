name: labels
agent: labeller
casesFile: cases.jsonl
minPassRate: 0.8
