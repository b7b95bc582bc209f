// Command telegram-standin serves a stand-in for Telegram, for the demo of examples/assistant.
package main

import "leather/internal/dev/chattest"

func main() { chattest.TelegramMain() }
