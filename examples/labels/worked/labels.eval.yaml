name: labels
agent: labeller
cases_file: cases.jsonl
min_pass_rate: 0.8
