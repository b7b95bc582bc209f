// Command site-standin serves a directory and prints what is posted to it, for the demos of the examples.
package main

import "leather/internal/dev/sitetest"

func main() { sitetest.Main() }
