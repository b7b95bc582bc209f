#!/bin/sh
echo "$(($(wc -w <"$1"))) words"
