package chattest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"
)

// readSlackBlocks returns what a person sees of blocks, which the client library's own types must be able to hold.
func readSlackBlocks(data []byte) (shown Message, err error) {
	var blocks slack.Blocks
	if err := blocks.UnmarshalJSON(data); err != nil {
		return shown, err
	}
	if len(blocks.BlockSet) > 50 {
		return shown, errors.New("more than 50 blocks")
	}
	for _, block := range blocks.BlockSet {
		switch block := block.(type) {
		case *slack.RichTextBlock:
			err = shown.addRichText(block)
		case *slack.SectionBlock:
			err = block.Text.Validate()
			shown.Text += slackUnescaper.Replace(block.Text.Text)
		case *slack.ActionBlock:
			err = shown.addButtons(block)
		default:
			err = fmt.Errorf("a block of the type %s", block.BlockType())
		}
		if err != nil {
			return shown, err
		}
	}
	return shown, nil
}

func (m *Message) addRichText(block *slack.RichTextBlock) error {
	var lines []string
	for _, part := range block.Elements {
		var elements []slack.RichTextSectionElement
		switch part := part.(type) {
		case *slack.RichTextSection:
			elements = part.Elements
		case *slack.RichTextQuote:
			elements = part.Elements
		case *slack.RichTextPreformatted:
			elements = part.Elements
		}
		line, err := readElements(elements)
		if err != nil {
			return err
		}
		lines = append(lines, line)
	}
	m.Text += strings.Join(lines, "\n")
	return nil
}

// readElements refuses all but text and links, and so any mention.
func readElements(elements []slack.RichTextSectionElement) (line string, err error) {
	if len(elements) == 0 {
		return "", errors.New("rich text with an empty or unknown part")
	}
	for _, element := range elements {
		var text string
		switch element := element.(type) {
		case *slack.RichTextSectionTextElement:
			text = element.Text
		case *slack.RichTextSectionLinkElement:
			if element.URL != "" {
				text = element.Text
			}
		}
		if text == "" {
			return "", fmt.Errorf("an empty or unwanted element of the type %s", element.RichTextSectionElementType())
		}
		line += text
	}
	return line, nil
}

func (m *Message) addButtons(block *slack.ActionBlock) error {
	var ids []string
	for _, element := range block.Elements.ElementSet {
		b, ok := element.(*slack.ButtonBlockElement)
		fits := ok && len(b.Text.Text) <= 75 && len(b.Value) <= 2000
		if !fits || b.Text.Type != slack.PlainTextType || slices.Contains(ids, b.ActionID) {
			return errors.New("a malformed button")
		}
		ids = append(ids, b.ActionID)
		m.Buttons = append(m.Buttons, Button{b.Text.Text, b.Value})
	}
	return nil
}
