#!/bin/sh
# Prints this machine's vital signs, and leaves out those that it does not have.
uptime
df -Ph / | awk 'NR == 2 { print "disk: " $5 " used, " $4 " free" }'
if [ -r /proc/meminfo ]; then
	awk '/^MemTotal/ { all = $2 } /^MemAvailable/ { printf "memory: %d of %d MiB available\n", $2 / 1024, all / 1024 }' /proc/meminfo
fi
if [ -r /sys/class/thermal/thermal_zone0/temp ]; then
	awk '{ printf "temperature: %.1f C\n", $1 / 1000 }' /sys/class/thermal/thermal_zone0/temp
fi
if command -v vcgencmd >/dev/null; then
	vcgencmd get_throttled
fi
