# The recorded model does not reach the eval's minPassRate, which is exit code 1.
show leather test -f worked -f model.yaml --against plain --against model.yaml >report 2>progress || [ $? = 1 ] || cat progress
head -n 9 report
echo ...
tail -n 3 report
